//! Feeds a page with answers, until what was asked for ends or the page wants no more.

use futures::future::try_join_all;
use quoit_model::data::{Answer, ReadRequest};

use super::existence::{Sight, emptied_rows, rows_without};
use super::page::Page;
use super::{Room, Source};
use crate::Error;

const REQUESTS_AT_ONCE: usize = 16;
/// While answers hold too few rows that count, each request asks for twice as many, up to this.
const MAX_OVERREAD: u32 = 2048;

pub(super) struct Feed<'a, 'r> {
    pub page: Page<'a>,
    pub source: &'r Source<'r>,
    pub room: Room<'r>,
    pub sight: Sight,
}

impl Feed<'_, '_> {
    pub async fn drain(&mut self, request: &mut ReadRequest) -> Result<(), Error> {
        let mut overread = 1;
        while !request.ranges.is_empty() {
            request.row_limit = self.page.rows_to_ask_for(overread);
            self.room.enter().await;
            let answer = self.source.read(request).await?;
            if answer.runs.iter().any(|run| !run.is_empty()) {
                overread = MAX_OVERREAD.min(overread * 2);
            }
            self.room.note(&answer);
            if self.take(request, answer).await? {
                if self.page.has_read_in_vain() {
                    overread = 1;
                }
                self.pause().await?;
            }
        }
        Ok(())
    }

    /// Leaves in `request` what is still to be read, and says whether anything is.
    pub async fn read_once(&mut self, request: &mut ReadRequest) -> Result<bool, Error> {
        let answer = self.read(request).await?;
        self.take(request, answer).await
    }

    pub async fn read(&mut self, request: &ReadRequest) -> Result<Answer, Error> {
        self.room.enter().await;
        let answer = self.source.read(request).await?;
        self.room.note(&answer);
        Ok(answer)
    }

    #[inline]
    pub async fn take(
        &mut self,
        request: &mut ReadRequest,
        mut answer: Answer,
    ) -> Result<bool, Error> {
        let lens = self.page.lens;
        lens.prepare(&mut answer, self.sight)?;
        let has_doubts = || {
            lens.focus.is_some()
                && answer.runs.iter().any(|run| run.whole_rows().any(|row| lens.doubts(&row)))
        };
        let emptied = match self.sight {
            Sight::Families => rows_without(&self.page.wanted.wants, &lens, &answer),
            _ if has_doubts() => {
                Box::pin(emptied_rows(&lens, self.source, (request, &answer))).await?
            }
            Sight::Table => Vec::new(),
        };
        self.page.take(request, &answer, &emptied)
    }

    /// Asks for the start of several requests at once, and takes them in order.
    pub async fn drain_each(
        &mut self,
        mut requests: impl Iterator<Item = ReadRequest>,
    ) -> Result<(), Error> {
        loop {
            let count = REQUESTS_AT_ONCE.min(self.page.rows_left() as usize);
            let mut batch = Vec::from_iter(requests.by_ref().take(count));
            if batch.is_empty() {
                return Ok(());
            }
            let mut reads = Vec::with_capacity(batch.len());
            for request in &mut batch {
                request.row_limit = self.page.rows_to_ask_for(1);
                reads.push(self.source.read(request));
            }
            self.room.enter().await;
            let answers = try_join_all(reads).await?;
            answers.iter().for_each(|answer| self.room.note(answer));
            for (mut request, answer) in batch.into_iter().zip(answers) {
                self.take(&mut request, answer).await?;
                self.drain(&mut request).await?;
            }
            self.pause().await?;
        }
    }

    /// Answers from memory never wait, and a long scan must leave room for other requests.
    async fn pause(&mut self) -> Result<(), Error> {
        self.room.keep(self.page.bytes())?;
        tokio::task::yield_now().await;
        Ok(())
    }
}
