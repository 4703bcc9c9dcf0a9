//! Version 1 UUIDs, which count ticks of 100 nanoseconds from the year 1582.

const UNIX_EPOCH_TICKS: i64 = 0x01b2_1dd2_1381_4000;
const TICKS_PER_MILLI: i64 = 10_000;

/// The UUID of a moment, in ticks since 1970. `tail` is its clock sequence and node.
pub fn at(unix_ticks: i64, tail: [u8; 8]) -> [u8; 16] {
    let ticks = unix_ticks.wrapping_add(UNIX_EPOCH_TICKS) as u64;
    let high = ticks << 32 | (ticks >> 32 & 0xffff) << 16 | 0x1000 | ticks >> 48 & 0xfff;
    (u128::from(high) << 64 | u128::from(u64::from_be_bytes(tail))).to_be_bytes()
}

/// The first `timeuuid` of a millisecond, in the order of that type.
pub fn first_of(unix_millis: i64) -> [u8; 16] {
    at(unix_millis.wrapping_mul(TICKS_PER_MILLI), [0x80; 8])
}

/// The last `timeuuid` of a millisecond.
pub fn last_of(unix_millis: i64) -> [u8; 16] {
    at(unix_millis.wrapping_mul(TICKS_PER_MILLI).wrapping_add(TICKS_PER_MILLI - 1), [0x7f; 8])
}

pub fn unix_millis(uuid: [u8; 16]) -> i64 {
    let high = (u128::from_be_bytes(uuid) >> 64) as u64;
    let ticks = (high & 0xfff) << 48 | (high >> 16 & 0xffff) << 32 | high >> 32;
    (ticks as i64 - UNIX_EPOCH_TICKS).div_euclid(TICKS_PER_MILLI)
}
