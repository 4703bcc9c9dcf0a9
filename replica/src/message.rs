//! Reads and writes as they travel between nodes.
//!
//! ```text
//! request = kind  epoch  generation  (a write's time and run | a read's limits and ranges)
//! reply   = kind  (nothing | digest | answer | epoch | text)
//! ```

use bytes::Bytes;
use quoit_model::data::{Answer, Direction, Mutation, ReadRequest, Run};
use quoit_model::encoding::{Malformed, Reader, put_bytes, put_varint};
use quoit_model::key::KeyRange;
use quoit_model::{Epoch, Generation};

use crate::Refusal;

/// How much of its answer a replica sends back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Full,
    /// One that leaves out the tombstones behind this purge horizon.
    Digest {
        horizon: u32,
    },
}

/// Why a mutation is sent, and since when it has been on its way. See [`crate::Marks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Client {
        accepted_at: u32,
    },
    Hint {
        accepted_at: u32,
    },
    /// `settled` is the sender's mark from before it read what it sends.
    Repair {
        settled: u32,
    },
}

impl Purpose {
    /// What a trace calls the write.
    #[inline]
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Client { .. } => "write",
            Self::Hint { .. } => "hinted write",
            Self::Repair { .. } => "repair",
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Request {
    Write(Mutation, Purpose),
    Read(ReadRequest, Detail),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Written,
    Digest(u128),
    Answer(Answer),
    Refused(Refusal),
}

const WRITE: u8 = 0;
const READ_FULL: u8 = 1;
const READ_DIGEST: u8 = 2;
const HINT: u8 = 3;
const REPAIR: u8 = 4;

const WRITTEN: u8 = 0;
const DIGEST: u8 = 1;
const ANSWER: u8 = 2;
const TABLE_CHANGED: u8 = 3;
const OVERLOADED: u8 = 4;
const FAILED: u8 = 5;
const STALE: u8 = 6;
const OUTDATED: u8 = 7;
const MOVED: u8 = 8;

/// What goes before a mutation's run, which is sent as it is.
pub fn write_head(epoch: Epoch, mutation: &Mutation, purpose: Purpose) -> Vec<u8> {
    let (kind, time) = match purpose {
        Purpose::Client { accepted_at } => (WRITE, accepted_at),
        Purpose::Hint { accepted_at } => (HINT, accepted_at),
        Purpose::Repair { settled } => (REPAIR, settled),
    };
    let mut out = head(kind, epoch, mutation.generation);
    out.extend_from_slice(&time.to_le_bytes());
    out
}

pub fn encode_read(epoch: Epoch, request: &ReadRequest, detail: Detail) -> Vec<u8> {
    let kind = if detail == Detail::Full { READ_FULL } else { READ_DIGEST };
    let mut out = head(kind, epoch, request.generation);
    if let Detail::Digest { horizon } = detail {
        out.extend_from_slice(&horizon.to_le_bytes());
    }
    out.push(u8::from(request.direction == Direction::Backward));
    put_varint(&mut out, request.row_limit.into());
    out.extend_from_slice(&request.now.to_le_bytes());
    let focus = request.focus.as_ref().map(|_| postcard::to_stdvec(&request.focus));
    put_bytes(&mut out, &focus.transpose().expect("a plain value").unwrap_or_default());
    for range in &request.ranges {
        put_bytes(&mut out, &range.start);
        put_bytes(&mut out, &range.end);
    }
    out
}

fn head(kind: u8, epoch: Epoch, generation: Generation) -> Vec<u8> {
    let mut out = Vec::with_capacity(128);
    out.push(kind);
    put_varint(&mut out, epoch.0);
    put_varint(&mut out, generation.0);
    out
}

impl Request {
    /// The request, and the epoch at which it was planned.
    pub fn decode(bytes: &Bytes) -> Result<(Epoch, Self), Malformed> {
        let mut reader = Reader(bytes);
        let (kind, epoch, generation) =
            (reader.u8()?, Epoch(reader.varint()?), Generation(reader.varint()?));
        let request = match kind {
            WRITE | HINT | REPAIR => {
                let purpose = match (kind, reader.u32()?) {
                    (WRITE, accepted_at) => Purpose::Client { accepted_at },
                    (HINT, accepted_at) => Purpose::Hint { accepted_at },
                    (_, settled) => Purpose::Repair { settled },
                };
                Self::Write(Mutation::parse(generation, bytes.slice_ref(reader.0))?, purpose)
            }
            READ_FULL => Self::Read(decode_read(generation, reader)?, Detail::Full),
            READ_DIGEST => {
                let detail = Detail::Digest { horizon: reader.u32()? };
                Self::Read(decode_read(generation, reader)?, detail)
            }
            _ => return Err(Malformed("a request is of an unknown kind")),
        };
        Ok((epoch, request))
    }
}

fn decode_read(generation: Generation, mut reader: Reader<'_>) -> Result<ReadRequest, Malformed> {
    let mut request = ReadRequest {
        generation,
        direction: if reader.u8()? == 0 { Direction::Forward } else { Direction::Backward },
        row_limit: reader.varint32()?,
        now: reader.u32()?,
        focus: match reader.bytes()? {
            [] => None,
            focus => postcard::from_bytes(focus).map_err(|_| Malformed("a focus is damaged"))?,
        },
        ranges: Default::default(),
    };
    while !reader.is_empty() {
        request
            .ranges
            .push(KeyRange { start: reader.bytes()?.into(), end: reader.bytes()?.into() });
    }
    if request.direction == Direction::Backward && request.single_token().is_none() {
        return Err(Malformed("only one partition can be read backwards"));
    }
    Ok(request)
}

impl Reply {
    /// Shows `send` the encoded reply.
    pub fn encode(&self, send: impl FnOnce(&[u8])) {
        let mut out = Vec::new();
        match self {
            Self::Written => return send(&[WRITTEN]),
            Self::Digest(digest) => {
                let mut bytes = [DIGEST; 17];
                bytes[1..].copy_from_slice(&digest.to_le_bytes());
                return send(&bytes);
            }
            Self::Answer(answer) => {
                out.reserve(answer.runs.iter().map(|run| run.bytes().len() + 64).sum());
                out.push(ANSWER);
                put_bytes(&mut out, answer.cut.as_deref().unwrap_or_default());
                answer.runs.iter().for_each(|run| put_bytes(&mut out, run.bytes()));
            }
            Self::Refused(Refusal::TableChanged(epoch)) => {
                out.push(TABLE_CHANGED);
                put_varint(&mut out, epoch.0);
            }
            Self::Refused(Refusal::Outdated(epoch)) => {
                out.push(OUTDATED);
                put_varint(&mut out, epoch.0);
            }
            Self::Refused(Refusal::Moved(epoch)) => {
                out.push(MOVED);
                put_varint(&mut out, epoch.0);
            }
            Self::Refused(Refusal::Overloaded) => out.push(OVERLOADED),
            Self::Refused(Refusal::Stale) => out.push(STALE),
            Self::Refused(Refusal::Failed(cause)) => out = [&[FAILED], cause.as_bytes()].concat(),
        }
        send(&out);
    }

    pub fn decode(bytes: &Bytes) -> Result<Self, Malformed> {
        let mut reader = Reader(bytes);
        Ok(match reader.u8()? {
            WRITTEN => Self::Written,
            DIGEST => Self::Digest(u128::from_le_bytes(reader.array()?)),
            ANSWER => {
                let cut = Some(reader.bytes()?).filter(|cut| !cut.is_empty()).map(Into::into);
                let mut answer = Answer { cut, ..Answer::default() };
                while !reader.is_empty() {
                    answer.runs.push(Run::parse(bytes.slice_ref(reader.bytes()?))?);
                }
                Self::Answer(answer)
            }
            TABLE_CHANGED => Self::Refused(Refusal::TableChanged(Epoch(reader.varint()?))),
            OUTDATED => Self::Refused(Refusal::Outdated(Epoch(reader.varint()?))),
            MOVED => Self::Refused(Refusal::Moved(Epoch(reader.varint()?))),
            OVERLOADED => Self::Refused(Refusal::Overloaded),
            STALE => Self::Refused(Refusal::Stale),
            FAILED => {
                Self::Refused(Refusal::Failed(String::from_utf8_lossy(reader.0).into_owned()))
            }
            _ => return Err(Malformed("a reply is of an unknown kind")),
        })
    }
}

#[cfg(test)]
mod tests {
    use quoit_model::testing::{Write, random_read};
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn encoded(reply: &Reply) -> Bytes {
        let mut bytes = Bytes::new();
        reply.encode(|encoded| bytes = Bytes::copy_from_slice(encoded));
        bytes
    }

    #[test]
    fn messages_come_back_as_sent_and_damaged_ones_never_panic() {
        let (random, epoch, mut refused) = (&mut StdRng::seed_from_u64(0), Epoch(300), 0);
        for time in 0..500 {
            let (mutation, read) = (
                Write::random(random, time).mutation(Generation(7)),
                random_read(random, Generation(7)),
            );
            let (accepted_at, detail) =
                (random.random(), Detail::Digest { horizon: random.random() });
            let purpose = [
                Purpose::Client { accepted_at },
                Purpose::Hint { accepted_at },
                Purpose::Repair { settled: accepted_at },
            ][time as usize % 3];
            let answer = read.answer_from(std::slice::from_ref(&mutation.run));
            let write = Bytes::from(
                [&write_head(epoch, &mutation, purpose)[..], mutation.run.bytes()].concat(),
            );
            let question = Bytes::from(encode_read(epoch, &read, detail));
            assert_eq!(Request::decode(&write), Ok((epoch, Request::Write(mutation, purpose))));
            assert_eq!(Request::decode(&question), Ok((epoch, Request::Read(read, detail))));

            let refusals = [
                Refusal::Overloaded,
                Refusal::Stale,
                Refusal::Outdated(epoch),
                Refusal::Moved(epoch),
                Refusal::TableChanged(epoch),
                Refusal::Failed("why".into()),
            ];
            let replies = [Reply::Written, Reply::Digest(answer.digest()), Reply::Answer(answer)];
            let replies = replies.into_iter().chain(refusals.map(Reply::Refused)).map(|reply| {
                assert_eq!(Reply::decode(&encoded(&reply)).as_ref(), Ok(&reply));
                encoded(&reply)
            });
            for message in replies.chain([write, question]) {
                let mut damaged = message.to_vec();
                damaged[random.random_range(0..message.len())] = random.random();
                let damaged = Bytes::from(damaged);
                refused += usize::from(
                    Request::decode(&damaged).is_err() & Reply::decode(&damaged).is_err(),
                );
            }
        }
        assert!(refused > 500, "{refused}");
    }
}
