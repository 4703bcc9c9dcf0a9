use super::*;

#[test]
fn extreme_moments_give_a_valid_result_or_an_error() {
    let moments = [i64::MIN, -1, 0, 1_700_000_000_000, i64::MAX].map(i64::to_be_bytes);
    let moments = moments.iter().flat_map(|moment| {
        [(Type::Timestamp, &moment[..]), (Type::Time, moment), (Type::Date, &moment[..4])]
    });
    let durations = "0s 1ms 1mo 1mo1d 2147483647mo -2147483647d 2147483647mo2147483647d2562047h";
    for (kind, value) in moments.clone() {
        kind.print(value).unwrap().unwrap();
        for duration in durations.split(' ').map(|text| Type::Duration.parse(text).unwrap()) {
            let starts = moments.clone().filter(|start| start.0 == kind).map(|start| Some(start.1));
            let floors = starts.chain([None]).map(|it| moment::floor(&kind, value, &duration, it));
            let shifts = [false, true].map(|back| moment::shift(&kind, value, &duration, back));
            for result in floors.chain(shifts).flatten() {
                assert_eq!(kind.validate(&result.unwrap()), Ok(()));
            }
        }
    }
}
