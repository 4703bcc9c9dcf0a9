//! The figures that every Prometheus client gives of its process, under their usual names.

use rustix::process::{Resource, getrlimit};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::page::Page;

pub(super) fn put(page: &mut Page) {
    let (Ok(mut system), pid) = (System::new(), Pid::from_u32(std::process::id())) else { return };
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    let Some(process) = system.process(pid) else { return };

    let cpu_seconds = process.accumulated_cpu_time() as f64 / 1e3;
    page.put("process_cpu_seconds_total", "User and system time.", cpu_seconds);
    page.put("process_resident_memory_bytes", "Resident memory.", process.memory() as f64);
    page.put("process_start_time_seconds", "When it started.", process.start_time() as f64);
    if let Some(open) = process.open_files() {
        page.put("process_open_fds", "Open files and sockets.", open as f64);
    }
    if let Some(limit) = getrlimit(Resource::Nofile).current {
        page.put("process_max_fds", "The limit on them.", limit as f64);
    }
}
