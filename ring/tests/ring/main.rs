mod balance;
mod history;
mod placement;
mod sweep;
