//! How much of the machine a node takes.

use std::io;

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::runtime::Runtime;

const MIN_MEMORY: ByteSize = ByteSize::mib(64);
const AMPLE_MEMORY: ByteSize = ByteSize::gib(1);
const THRIFTY_PURGE_MILLIS: std::ffi::c_long = 20;
/// Long enough for a busy node's next memtable to take over the pages of the last.
const AMPLE_PURGE_MILLIS: std::ffi::c_long = 10_000;

pub fn parse_memory(text: &str) -> Result<usize> {
    let size: ByteSize = text.parse().map_err(|_| anyhow!("give a size such as 512MiB or 4GiB"))?;
    ensure!(size >= MIN_MEMORY, "a node needs at least {MIN_MEMORY}");
    Ok(size.as_u64() as usize)
}

/// Three quarters of the cgroup's limit, or a quarter of a machine that others may be using too.
pub fn default_memory() -> Result<usize> {
    let mut system =
        System::new().context("cannot tell how much memory there is: give --memory")?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let pid = sysinfo::Pid::from_u32(std::process::id());
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        false,
        ProcessRefreshKind::nothing(),
    );
    let limit =
        system.process(pid).and_then(|process| process.cgroup_limits()).map(|it| it.total_memory);
    let limit = limit.filter(|&limit| limit < system.total_memory());
    Ok(limit.map_or(system.total_memory() / 4, |limit| limit / 4 * 3) as usize)
}

/// Each SSTable and each client holds a file open, and the usual soft limit is only 1,024.
pub fn raise_open_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    // macOS refuses "unlimited", which is its usual hard limit.
    _ = setrlimit(Resource::Nofile, Rlimit { current: maximum.or(Some(10_240)), maximum });
}

/// Huge pages are quicker, and so is keeping freed memory for a while. Both waste more than a small
/// budget can spare.
pub fn fit_allocator_to(memory: usize) {
    let is_ample = memory >= AMPLE_MEMORY.as_u64() as usize;
    let delay = if is_ample { AMPLE_PURGE_MILLIS } else { THRIFTY_PURGE_MILLIS };
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, delay);
    if !is_ample {
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::disable_transparent_huge_pages(true);
    }
}

pub fn runtime(memory: usize) -> io::Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread()
        .thread_name("serve")
        // These wait for the disk. Each keeps a heap of its own, which costs about a megabyte.
        .max_blocking_threads((memory >> 23).clamp(4, 64))
        .enable_all()
        .build()
}
