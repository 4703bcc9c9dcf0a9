//! Looks for a decimal comma before any row is loaded. One puts its whole column in doubt, since
//! `1.234` may then mean 1234.

use std::io::{self, BufWriter, Seek, Write};
use std::thread;

use anyhow::{Context, Result};
use tokio::sync::oneshot;

use super::decode::Decoder;
use super::layout::Layout;
use super::source::{Input, Meter, Source};
use super::window::Window;
use crate::shell::copy::options::Options;
use crate::shell::copy::progress_bar;
use crate::shell::copy::text::is_fraction;
use crate::shell::csv::{Reader, Record};

/// A longer copy of a pipe goes to a temporary file.
const MOST_BYTES_IN_MEMORY: usize = 16 << 20;
const CANNOT_KEEP: &str =
    "cannot keep the input in TMPDIR while its numbers are checked; DECIMALSEP spares that";

struct Search {
    source: Source,
    layout: Layout,
    options: Options,
    answer: oneshot::Sender<Result<Input>>,
}

/// Gives the input back, to be read from its start.
pub async fn check(
    source: &Source,
    input: Input,
    layout: &Layout,
    options: &Options,
) -> Result<Input> {
    if options.has_decimal_mark || !layout.columns().any(|column| is_fraction(&column.kind)) {
        return Ok(input);
    }
    let (answer, answered) = oneshot::channel();
    let search =
        Search { source: source.clone(), layout: layout.clone(), options: options.clone(), answer };
    // Ctrl-C must not wait for it.
    thread::spawn(move || {
        let outcome = search.run(input);
        _ = search.answer.send(outcome);
    });
    answered.await?.with_context(|| source.to_string())
}

impl Search {
    fn run(&self, input: Input) -> Result<Input> {
        if self.source.size().is_some() {
            self.read(self.source.open(&Meter::new())?, io::sink())?;
            return Ok(input);
        }
        let mut copy = tempfile::spooled_tempfile(MOST_BYTES_IN_MEMORY);
        self.read(input, BufWriter::new(&mut copy))?;
        copy.rewind()?;
        Ok(Box::new(copy))
    }

    fn read(&self, input: Input, mut copy: impl Write) -> Result<()> {
        let Self { source, layout, options, answer } = self;
        let (decoder, mut window) = (Decoder::new(layout, options), Window::new(source, options));
        let input = progress_bar(source.size()).with_message("checking numbers").wrap_read(input);
        let (mut reader, mut record) =
            (Reader::new(input, layout.dialect.clone()), Record::default());
        while window.is_open() && !answer.is_closed() && reader.read(&mut record)? {
            copy.write_all(reader.source()).context(CANNOT_KEEP)?;
            if layout.has_row(&record) && window.admit() {
                decoder.check_decimal_marks(&record)?;
            }
        }
        copy.flush().context(CANNOT_KEEP)
    }
}
