//! Shopping carts in a causal table. A shopper reads a cart's siblings, merges them, puts in one
//! item, and writes the whole cart with the context. Where the last write wins, this loses items.

use anyhow::Result;
use async_trait::async_trait;
use quoit_model::value::list_elements;

use super::Workload;
use crate::bench::check::{Fault, Missed, Operation, Outcome, below};
use crate::bench::data::Data;
use crate::bench::door::{Door, Purpose, Statement};
use crate::bench::ledger::Ledger;
use crate::bench::values::next_version;
use crate::client::Failure;

const ITEMS: usize = 8;

/// For each item, when it was last put in. Siblings merge by the later time.
type Cart = [u64; ITEMS];

pub struct Carts {
    data: Data,
    /// Each item of each cart is a cell.
    ledger: Ledger,
    update: Statement,
    select: Statement,
    read_back: Statement,
}

impl Carts {
    pub async fn prepare(door: &Door, data: Data) -> Result<Self> {
        let update = "UPDATE carts USING CONTEXT ? SET value = ? WHERE key = ?";
        let select = "SELECT siblings(value), context() FROM carts WHERE key = ?";
        Ok(Self {
            data,
            ledger: Ledger::new(data.rows as u64 * ITEMS as u64),
            update: door.prepare(Purpose::Change, update).await?,
            select: door.prepare(Purpose::Read, select).await?,
            read_back: door.prepare(Purpose::ReadBack, select).await?,
        })
    }

    /// Also gives the context.
    async fn read(&self, select: &Statement, key: i64) -> Outcome<(Cart, Option<Vec<u8>>)> {
        let rows = select.run(&(key,)).await?;
        let siblings = rows.cell(0)?.map(list_elements).transpose().map_err(Failure::unreadable)?;
        let mut cart = Cart::default();
        for sibling in siblings.unwrap_or_default() {
            if sibling.len() != size_of::<Cart>() {
                return Err(Fault::Wrong(format!("cart {key} has a sibling that is no cart")));
            }
            for (item, bytes) in cart.iter_mut().zip(sibling.as_chunks().0) {
                *item = u64::from_be_bytes(*bytes).max(*item);
            }
        }
        Ok((cart, rows.cell(1)?.map(<[u8]>::to_vec)))
    }
}

fn lacks(key: i64, cart: &Cart, item: usize, floor: u64) -> Missed {
    below(floor, cart[item], format_args!("item {item} of cart {key}"))
}

#[async_trait]
impl Workload for Carts {
    async fn request(&self, number: i64) -> Outcome {
        let row = self.data.row(number);
        let (key, first_cell) = (self.data.first_key + row, row as u64 * ITEMS as u64);
        let floors: Cart = std::array::from_fn(|item| self.ledger.floor(first_cell + item as u64));
        let (mut cart, context) = self.read(&self.select, key).await?;
        let missed = (0..ITEMS).find_map(|item| lacks(key, &cart, item, floors[item]));
        if self.data.choose(number, 1, 2) == 0 {
            return Ok(Operation::Read.missing(1, missed));
        }
        let (item, time) = (self.data.choose(number, 2, ITEMS as u64), next_version());
        cart[item as usize] = time.max(cart[item as usize]);
        self.update.run(&(context, cart.map(u64::to_be_bytes).concat(), key)).await?;
        self.ledger.raise(first_cell + item, time);
        Ok(Operation::ReadModifyWrite.missing(1, missed))
    }

    fn ledger(&self) -> Option<&Ledger> {
        Some(&self.ledger)
    }

    async fn read_back(&self, cell: u64) -> Outcome<Missed> {
        let key = self.data.first_key + (cell / ITEMS as u64) as i64;
        let (cart, _) = self.read(&self.read_back, key).await?;
        Ok(lacks(key, &cart, cell as usize % ITEMS, self.ledger.floor(cell)))
    }
}
