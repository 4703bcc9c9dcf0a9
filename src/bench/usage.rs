//! What the server and the client take of this machine.

use std::time::Duration;

use anyhow::{Result, ensure};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::runtime::Handle;

/// The processes whose CPU time is charged to the requests.
pub struct ServerCpu(Vec<u32>);

impl ServerCpu {
    pub fn watch(pids: &[u32]) -> Result<Self> {
        let mut pids = pids.to_vec();
        pids.sort();
        pids.dedup();
        for &pid in &pids {
            ensure!(cpu_of(pid).is_some(), "--server-pids: no process {pid} on this machine");
        }
        Ok(Self(pids))
    }
}

pub struct Usage {
    /// User and system time. `None` with no processes, or once any of them has ended.
    pub server_cpu: Option<Duration>,
    pub client_cpu: Option<Duration>,
    /// How long the client's threads had work, on average, whether or not they had a core for it.
    pub client_busy: Duration,
}

impl Usage {
    pub fn so_far(ServerCpu(pids): &ServerCpu) -> Self {
        let metrics = Handle::current().metrics();
        let busy = (0..metrics.num_workers()).map(|it| metrics.worker_total_busy_duration(it));
        Self {
            server_cpu: if pids.is_empty() { None } else { pids.iter().copied().map(cpu_of).sum() },
            client_cpu: cpu_of(std::process::id()),
            client_busy: busy.sum::<Duration>() / metrics.num_workers() as u32,
        }
    }

    pub fn since(&self, before: &Self) -> Self {
        let less = |now: Option<Duration>, then: Option<_>| Some(now?.saturating_sub(then?));
        Self {
            server_cpu: less(self.server_cpu, before.server_cpu),
            client_cpu: less(self.client_cpu, before.client_cpu),
            client_busy: self.client_busy.saturating_sub(before.client_busy),
        }
    }
}

/// Of this process, with its sockets.
pub fn open_files() -> Option<usize> {
    inspect(std::process::id(), Process::open_files)?
}

fn cpu_of(pid: u32) -> Option<Duration> {
    inspect(pid, Process::accumulated_cpu_time).map(Duration::from_millis)
}

fn inspect<T>(pid: u32, look: impl FnOnce(&Process) -> T) -> Option<T> {
    let (pid, mut system) = (Pid::from_u32(pid), System::new().ok()?);
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    system.process(pid).map(look)
}
