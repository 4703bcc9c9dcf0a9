//! What a client asks of tracing.

use uuid::Uuid;

#[derive(Clone, Copy, Debug, Default)]
pub struct Wish {
    pub parent: Option<Parent>,
    /// Asks for the spans to be kept under this id, as `TRACING ON` does.
    pub session: Option<Uuid>,
}

/// The caller's own span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parent {
    pub(crate) trace: [u8; 16],
    pub(crate) span: [u8; 8],
    pub(crate) is_sampled: bool,
}

impl Parent {
    /// The name of the HTTP header, and of the entry in a native request's custom payload.
    pub const NAME: &str = "traceparent";

    /// Reads W3C Trace Context's `version-trace-span-flags`. That says to pass over an invalid one.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut fields = text.trim_ascii().split(|&byte| byte == b'-');
        let mut field = |digits| hex(fields.next()?, digits);
        let (version, trace, span, flags) = (field(2)?, field(32)?, field(16)?, field(2)?);
        // Later versions may add fields.
        let is_known = version != 0xff && (version > 0 || fields.next().is_none());
        (is_known && trace != 0 && span != 0).then_some(Self {
            trace: trace.to_be_bytes(),
            span: (span as u64).to_be_bytes(),
            is_sampled: flags & 1 != 0,
        })
    }
}

fn hex(field: &[u8], digits: usize) -> Option<u128> {
    let is_digit = |byte: &u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    let field = Some(field).filter(|it| it.len() == digits && it.iter().all(is_digit))?;
    u128::from_str_radix(str::from_utf8(field).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const VALID: &str = "00-000000000000000000000000000000ab-00000000000000cd-01";

    #[test]
    fn only_valid_parents_are_taken() {
        let parse = |text: &str| Parent::parse(text.as_bytes());
        let parent = parse(VALID).unwrap();
        assert_eq!((parent.trace[15], parent.span[7], parent.is_sampled), (0xab, 0xcd, true));
        assert!(!parse(&VALID.replace("-01", "-02")).unwrap().is_sampled);
        assert_eq!(parse(&format!("01{}-more", &VALID[2..])), Some(parent));
        let faults = [
            ("ab", "00"),
            ("cd", "00"),
            ("ab", "AB"),
            ("-01", "-01-"),
            ("-01", "-+1"),
            ("00", "ff"),
        ];
        for (good, bad) in faults {
            assert_eq!(parse(&VALID.replacen(good, bad, 1)), None, "{bad}");
        }
    }

    #[test]
    fn damage_never_panics() {
        let mut random = StdRng::seed_from_u64(0);
        for _ in 0..10_000 {
            let mut text = VALID.as_bytes().to_vec();
            text[random.random_range(0..VALID.len())] = random.random();
            let length = random.random_range(0..=VALID.len());
            assert!(Parent::parse(&text[..length]).is_none() || length == VALID.len());
        }
    }
}
