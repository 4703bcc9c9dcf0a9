use super::{Entry, Item, Run, RunBuilder};

/// What a replica that holds `partial` lacks of `whole`, which is a merge that included it.
///
/// Merging the result into `partial` gives `whole`. A row that differs at all is sent whole.
pub fn difference(whole: &Run, partial: &Run) -> Run {
    let (mut whole, mut partial) = (whole.entries().peekable(), partial.entries().peekable());
    let (mut whole_cover, mut partial_cover) = (None, None);
    let mut lacking = RunBuilder::default();
    while let Some(next) =
        [whole.peek(), partial.peek()].into_iter().flatten().copied().min_by(Entry::order)
    {
        let is_next = |entry: &Entry| entry.order(&next).is_eq();
        let (wanted, held) = (whole.next_if(is_next), partial.next_if(is_next));
        if next.row().is_some() {
            if let Some(wanted) = wanted.filter(|_| wanted != held) {
                lacking.push(wanted);
            }
            continue;
        }
        for (entry, cover) in [(wanted, &mut whole_cover), (held, &mut partial_cover)] {
            if let Some(Entry { item: Item::Boundary { above, .. }, .. }) = entry {
                *cover = above;
            }
        }
        lacking.cover_from(next.key, whole_cover.filter(|_| whole_cover != partial_cover));
    }
    lacking.finish()
}
