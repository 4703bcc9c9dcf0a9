//! Turns any encoding into UTF-8. What is invalid stays invalid, so that its row is rejected:
//! `encoding_rs_io` would put U+FFFD there, which would reach the table.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use super::source::Input;

const LONGEST_MARK: usize = 3;
const NEVER_IN_UTF_8: u8 = 0xff;

/// A byte-order mark overrules `named`.
pub fn decode(mut input: Input, named: Option<&'static Encoding>) -> io::Result<Input> {
    let mut start = Vec::new();
    if (&mut input).take(LONGEST_MARK as u64).read_to_end(&mut start)? < LONGEST_MARK {
        input = Box::new(io::empty());
    }
    let (encoding, mark) = Encoding::for_bom(&start).unwrap_or((named.unwrap_or(UTF_8), 0));
    let input: Input = Box::new(Cursor::new(start.split_off(mark)).chain(input));
    if encoding == UTF_8 {
        return Ok(input);
    }
    let decoder = Some(encoding.new_decoder_without_bom_handling());
    Ok(Box::new(Transcoder { input: BufReader::new(input), decoder, ready: Cursor::default() }))
}

struct Transcoder {
    input: BufReader<Input>,
    /// `None` once the input has ended.
    decoder: Option<Decoder>,
    ready: Cursor<Vec<u8>>,
}

impl Read for Transcoder {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let bytes = self.input.fill_buf()?;
            let (mut text, is_last) = (vec![0; 1024], bytes.is_empty());
            let (outcome, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut text, is_last);
            self.input.consume(read);
            text.truncate(written);
            match outcome {
                DecoderResult::Malformed(..) => text.push(NEVER_IN_UTF_8),
                DecoderResult::InputEmpty if is_last => self.decoder = None,
                DecoderResult::InputEmpty | DecoderResult::OutputFull => {}
            }
            self.ready = Cursor::new(text);
        }
        self.ready.read(out)
    }
}
