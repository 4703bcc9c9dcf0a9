//! A client with a coordinator and a level, which keeps account of what its statements prove.

use std::fmt::Debug;
use std::sync::Arc;

use quoit_metadata::ClusterState;
use quoit_model::Consistency;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::fate::{Fate, View};
use crate::cluster::Cluster;
use crate::cql::{Setback, Statement};
use crate::history::{Duty, Moment, Reach, Span};
use crate::journal::Event;
use crate::layout::Keyspace;

/// When a read began, and what its coordinator then knew of the cluster.
pub struct Outset(Moment, Option<Arc<ClusterState>>);

#[derive(Clone, Copy)]
pub struct Session<'a> {
    pub cluster: &'a Cluster,
    pub node: usize,
    pub level: Consistency,
    pub page_rows: Option<u32>,
    /// If so, its reads are held to every proof.
    is_audit: bool,
    /// If so, its writes may be acknowledged for hints alone.
    counts_hints: bool,
}

impl<'a> Session<'a> {
    pub fn new(cluster: &'a Cluster, node: usize, level: Consistency) -> Self {
        Self { cluster, node, level, page_rows: None, is_audit: false, counts_hints: false }
    }

    pub fn auditor(cluster: &'a Cluster, node: usize, level: Consistency) -> Self {
        Self { is_audit: true, ..Self::new(cluster, node, level) }
    }

    /// Looks at a partition on each of its running replicas alone, and fails if they differ.
    pub async fn on_each_replica<T: PartialEq + Debug>(
        cluster: &'a Cluster,
        (table, id): (&str, u8),
        look: impl AsyncFn(Self) -> Result<Option<T>, String>,
    ) -> Result<T, String> {
        let (mut nodes, mut copies) = (cluster.holders(table, id), Vec::new());
        nodes.retain(|&node| cluster.node(node).is_running());
        for &node in &nodes {
            let copy = cluster.alone(node, look(Self::auditor(cluster, node, Consistency::One)));
            let copy = copy.await.map_err(|fault| format!("on node{node}, {fault}"))?;
            copies.push(copy.ok_or_else(|| format!("node{node} cannot read {table} {id}"))?);
        }
        if copies.iter().any(|copy| *copy != copies[0]) {
            return Err(format!("nodes {nodes:?} differ at {table} {id}: {copies:?}"));
        }
        Ok(copies.swap_remove(0))
    }

    pub fn at(self, level: Consistency) -> Self {
        Self { level, ..self }
    }

    /// For the kinds of write that a sloppy keyspace treats sloppily.
    pub fn counting_hints(self) -> Self {
        Self { counts_hints: self.cluster.layout.cql.is_sloppy, ..self }
    }

    pub fn datacenter(&self) -> usize {
        self.cluster.node(self.node).site.datacenter
    }

    /// The replicas that an acknowledged write is sure to be on.
    pub fn write_reach(&self) -> Reach {
        self.reach(if self.counts_hints { Consistency::Any } else { self.level })
    }

    pub fn now(&self) -> Moment {
        self.cluster.history.lock().now()
    }

    pub fn count(&self, event: Event) {
        self.cluster.journal.count(event);
    }

    pub fn statement(&self, text: String) -> Statement {
        Statement { page_rows: self.page_rows, ..Statement::new(text, self.level) }
    }

    /// Fails if no fault of the cluster's explains the outcome.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        statement: Statement,
    ) -> Result<Result<Vec<T>, Setback>, String> {
        let text = statement.text.clone();
        match self.cluster.execute(self.node, statement).await {
            Err(Setback::Invalid(why) | Setback::Internal(why)) => Err(format!("`{text}`: {why}")),
            outcome => Ok(outcome),
        }
    }

    /// Says whether it was acknowledged.
    pub async fn write(&self, text: String, fate: &Fate) -> Result<bool, String> {
        let began = self.now();
        let outcome = self.ask::<IgnoredAny>(self.statement(text)).await?;
        match outcome {
            Ok(_) => fate.prove(self.write_reach(), Span { began, ended: self.now() }),
            Err(Setback::Unavailable(_)) => fate.refuse()?,
            Err(_) => {}
        }
        Ok(outcome.is_ok())
    }

    /// Gives nothing if the replicas did not answer.
    pub async fn read<T: DeserializeOwned>(
        &self,
        text: String,
    ) -> Result<Option<(Vec<T>, View)>, String> {
        let outset = self.outset();
        Ok(self.ask(self.statement(text)).await?.ok().map(|rows| (rows, self.view(outset))))
    }

    pub fn outset(&self) -> Outset {
        Outset(self.now(), self.cluster.node(self.node).state())
    }

    /// Of a read that ends now.
    pub fn view(&self, Outset(began, before): Outset) -> View {
        let (reach, span) = (self.reach(self.level), Span { began, ended: self.now() });
        let (history, after) = (self.cluster.history.clone(), self.cluster.node(self.node).state());
        let in_force =
            history.lock().copies.in_force(Keyspace::Cql, before.as_deref(), after.as_deref());
        let duty = if self.is_audit {
            Duty::Everything
        } else {
            Duty::Overlapping(reach, began, in_force)
        };
        View { duty, reach, span, history }
    }

    fn reach(&self, level: Consistency) -> Reach {
        Reach::of(level, self.datacenter())
    }
}
