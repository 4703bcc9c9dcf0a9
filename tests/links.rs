//! Each relative link in the Markdown pages leads to a file, and to a heading if it names one.

#[path = "support/manual.rs"]
mod manual;

use manual::{Line, Page};

/// With the number of each one's line.
fn links(page: &Page) -> Vec<(usize, &str)> {
    let mut links = Vec::new();
    for (line, number) in page.lines().zip(1..) {
        let Line::Prose(text) = line else { continue };
        let outside_code = text.split('`').step_by(2);
        let starts = outside_code.flat_map(|piece| piece.split("](").skip(1));
        links.extend(starts.filter_map(|rest| Some((number, rest.split_once(')')?.0))));
    }
    links
}

/// As GitHub makes them from the headings, which numbers those that repeat.
fn anchors(page: &Page) -> Vec<String> {
    let mut anchors = Vec::new();
    for line in page.lines() {
        let Line::Prose(text) = line else { continue };
        if !text.starts_with('#') {
            continue;
        }
        let mut name = text.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        name.retain(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_'));
        let (mut anchor, mut repeats) = (name.clone(), 0);
        while anchors.contains(&anchor) {
            repeats += 1;
            anchor = format!("{name}-{repeats}");
        }
        anchors.push(anchor);
    }
    anchors
}

fn resolves(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
    target.exists()
        && (anchor.is_empty() || anchors(&Page::read(target)).iter().any(|it| it == anchor))
}

#[test]
fn every_relative_link_resolves() {
    let (mut checked, mut broken) = (0, Vec::new());
    for page in Page::all() {
        for (line, link) in links(&page).into_iter().filter(|(_, link)| !link.contains("://")) {
            checked += 1;
            if !resolves(&page, link) {
                broken.push(format!("{}:{line}: {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "these lead nowhere:\n{}", broken.join("\n"));
    assert!(checked > 100, "only {checked} links were found");
}
