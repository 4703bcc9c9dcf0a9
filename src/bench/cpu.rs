use std::time::Duration;

use anyhow::{Result, ensure};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// The processes whose CPU time is charged to the requests.
pub struct ServerCpu(Vec<Pid>);

impl ServerCpu {
    pub fn watch(pids: &[u32]) -> Result<Self> {
        let mut pids: Vec<_> = pids.iter().copied().map(Pid::from_u32).collect();
        pids.sort();
        pids.dedup();
        for &pid in &pids {
            ensure!(used_by(pid).is_some(), "--server-pids: no process {pid} on this machine");
        }
        Ok(Self(pids))
    }

    /// User and system time so far. `None` with no processes, or once any of them has ended.
    pub fn used(&self) -> Option<Duration> {
        if self.0.is_empty() { None } else { self.0.iter().copied().map(used_by).sum() }
    }
}

fn used_by(pid: Pid) -> Option<Duration> {
    let mut system = System::new().ok()?;
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    Some(Duration::from_millis(system.process(pid)?.accumulated_cpu_time()))
}
