//! Looks into each node's storage for what belongs to ranges that are not its own.

use quoit_model::data::{Direction, Entry, Item, Life, ReadRequest};
use quoit_model::key::{KeyRange, token_of};
use quoit_model::{Generation, Token};
use quoit_platform::Wait;

use super::Cluster;

impl Cluster {
    /// Fails if some node has a row, a deletion, an index entry or Paxos state outside its ranges.
    pub fn check_no_strays(&self) -> Result<(), String> {
        for (generation, policy) in self.state().stored() {
            let table = &policy.table;
            let own: [(_, _, Owner); 2] =
                [("data", *generation, own_token), ("Paxos state", generation.paxos(), own_token)];
            let indexes = table
                .indexes
                .iter()
                .map(|it| ("an index entry", it.generation, source_token as Owner));
            for (what, tree, owner) in own.into_iter().chain(indexes) {
                for node in self.everyone() {
                    let is_stray = |token: &Token| {
                        policy.placement.replicas(*token).iter().all(|it| it.id != self.id(node))
                    };
                    if let Some(token) = self.tokens(node, tree, owner)?.into_iter().find(is_stray)
                    {
                        return Err(format!(
                            "node{node} holds {what} of {}.{} at {token:?}, and is no replica of it",
                            table.keyspace, table.name
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    fn tokens(&self, node: usize, tree: Generation, owner: Owner) -> Result<Vec<Token>, String> {
        let core = self.core(node).map_err(|error| error.to_string())?;
        let mut request = ReadRequest {
            generation: tree,
            ranges: [KeyRange::all()].into(),
            direction: Direction::Forward,
            row_limit: u32::MAX,
            now: 0,
            focus: None,
        };
        let mut tokens = Vec::new();
        while !request.ranges.is_empty() {
            let answer = core.replica.storage().read(&request, Wait::Allowed);
            let answer =
                answer.map_err(|error| format!("node{node} cannot read {tree:?}: {error}"))?;
            tokens.extend(answer.runs.iter().flat_map(|run| run.entries()).filter_map(owner));
            request.advance(&answer);
        }
        Ok(tokens)
    }
}

/// Says which of a table's tokens an entry belongs to, if any.
type Owner = fn(Entry) -> Option<Token>;

fn own_token(entry: Entry) -> Option<Token> {
    let is_end = matches!(entry.item, Item::Boundary { above: None, .. });
    (!is_end).then(|| token_of(entry.key))
}

/// By `docs/formats/index.md`.
fn source_token(entry: Entry) -> Option<Token> {
    let Item::Row(row) = entry.item else { return None };
    let cell = row.cells().find(|cell| cell.stamp.life == Life::Forever)?;
    Some(token_of(&entry.key[usize::from(*cell.value.first()?)..]))
}
