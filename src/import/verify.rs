//! Compares a table's two copies.
//!
//! Both are scanned in step. A row that differs, or whose twin has not turned up, is only a suspect:
//! it is read again by its key, and what is wrong with it must stay wrong to be reported.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};

use super::job::{Job, ROWS_AT_ONCE, range};
use super::row::{Key, Row, difference};
use super::table::commas;

const LOOKS: usize = 4;
/// How many pages of rows may wait for their twins.
const PAGES_HELD: usize = 4;

/// What is wrong with each column, or under `None` with the whole row.
type Faults = BTreeMap<Option<usize>, String>;

pub async fn table(job: &Job<'_>) -> Result<()> {
    job.each_range(async |index| compare_range(job, index).await).await?;
    let (table, rows, unequal) = (job.table, job.rows.get(), job.problems.get());
    job.report.say(format_args!("{table}: {rows} rows at the source, {unequal} differ"));
    Ok(())
}

async fn compare_range(job: &Job<'_>, index: usize) -> Result<()> {
    let mut scans = [&job.source, &job.quoit].map(|it| it.scan(range(index)));
    let mut waiting: [HashMap<Key, Row>; 2] = Default::default();
    let (mut reached, mut suspects) = ([i64::MIN; 2], HashSet::new());
    let most_held = PAGES_HELD * usize::from(job.args.page_size.get());
    loop {
        let unfinished = (0..2).filter(|&side| !scans[side].is_done());
        let behind = unfinished.min_by_key(|&side| (reached[side], waiting[side].len()));
        let Some(side) = behind else { break };
        let rows = scans[side].next().await?;
        if side == 0 {
            job.admit(index, &rows).await;
        }
        for row in rows {
            reached[side] = row.token;
            let Some(twin) = waiting[1 - side].remove(&row.key) else {
                waiting[side].insert(row.key.clone(), row);
                continue;
            };
            if !faults(job, Some(&row), Some(&twin)).is_empty() {
                suspects.insert(row.key);
            }
        }
        if suspects.len() + waiting[0].len() + waiting[1].len() > most_held {
            // A row that the other scan has yet to reach stays, lest it be reported twice.
            for (side, rows) in waiting.iter_mut().enumerate() {
                let is_passed = scans[1 - side].is_done() || rows.len() > most_held / 2;
                let passed = rows.extract_if(|_, it| is_passed || it.token < reached[1 - side]);
                suspects.extend(passed.map(|(key, _)| key));
            }
            examine(job, std::mem::take(&mut suspects)).await?;
        }
    }
    suspects.extend(waiting.into_iter().flat_map(HashMap::into_keys));
    examine(job, suspects).await
}

async fn examine(job: &Job<'_>, suspects: HashSet<Key>) -> Result<()> {
    let mut suspects = Vec::from_iter(suspects.into_iter().map(|key| (key, None::<Faults>)));
    for look in 0..LOOKS {
        if look > 0 && !suspects.is_empty() {
            tokio::time::sleep(job.args.settle()).await;
        }
        let looks = stream::iter(suspects).map(async |(key, before)| {
            let (source, quoit) = job.both(&key).await?;
            let mut now = faults(job, source.as_ref(), quoit.as_ref());
            if let Some(before) = before.filter(|it| !it.contains_key(&None)) {
                now.retain(|place, _| place.is_none() || before.contains_key(place));
            }
            anyhow::Ok((key, Some(now).filter(|it| !it.is_empty())))
        });
        suspects = looks.buffer_unordered(ROWS_AT_ONCE).try_collect().await?;
        suspects.retain(|(_, faults)| faults.is_some());
    }
    for (key, faults) in suspects {
        job.problem("DIFFERS", &key, commas(faults.unwrap_or_default().into_values()));
    }
    Ok(())
}

fn faults(job: &Job, source: Option<&Row>, quoit: Option<&Row>) -> Faults {
    let (source, quoit) = match (source, quoit) {
        (Some(source), Some(quoit)) => (source, quoit),
        (Some(_), None) => return [(None, "only at the source".into())].into(),
        (None, Some(_)) => return [(None, "only in Quoit".into())].into(),
        (None, None) => return Faults::new(),
    };
    let of_column = |(index, column): (usize, _)| {
        let how = difference(&source.columns[index], &quoit.columns[index])?;
        Some((Some(index), format!("{column} {how}")))
    };
    job.table.values.iter().enumerate().filter_map(of_column).collect()
}
