//! The Markdown pages, as the tests of their examples and links read them.

// Each test crate uses its own part of this.
#![allow(dead_code)]

use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Page {
    pub path: PathBuf,
    pub text: String,
}

/// What stands between two fences.
pub struct Block<'a> {
    pub language: &'a str,
    pub code: String,
}

pub enum Line<'a> {
    Prose(&'a str),
    /// With the language, if it opens a block.
    Fence(Option<&'a str>),
    Code {
        language: &'a str,
        text: &'a str,
    },
}

impl Page {
    /// `path` is absolute, or starts at the root of the repository.
    pub fn read(path: impl AsRef<Path>) -> Self {
        let path = Path::new(ROOT).join(path);
        Self { text: fs::read_to_string(&path).unwrap(), path }
    }

    /// Those at the root, and all that are under `docs`.
    pub fn all() -> Vec<Self> {
        let (mut folders, mut pages) = (vec![PathBuf::from(ROOT)], Vec::new());
        while let Some(folder) = folders.pop() {
            for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() && path.starts_with(Path::new(ROOT).join("docs")) {
                    folders.push(path);
                } else if path.extension().is_some_and(|it| it == "md") {
                    pages.push(Self::read(path));
                }
            }
        }
        pages.sort_by(|a, b| a.path.cmp(&b.path));
        pages
    }

    /// One for each line of the text.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut open = None;
        self.text.lines().map(move |text| match (text.trim().strip_prefix("```"), open) {
            (Some(language), _) => {
                open = open.is_none().then_some(language);
                Line::Fence(open)
            }
            (None, Some(language)) => Line::Code { language, text },
            (None, None) => Line::Prose(text),
        })
    }

    pub fn blocks(&self) -> Vec<Block<'_>> {
        let mut blocks = Vec::new();
        for line in self.lines() {
            match line {
                Line::Fence(Some(language)) => blocks.push(Block { language, code: String::new() }),
                Line::Code { text, .. } => blocks.last_mut().unwrap().code += &format!("{text}\n"),
                Line::Fence(None) | Line::Prose(_) => {}
            }
        }
        blocks
    }

    /// That of each block in this language.
    pub fn code(&self, language: &str) -> Vec<String> {
        self.blocks().into_iter().filter(|it| it.language == language).map(|it| it.code).collect()
    }
}
