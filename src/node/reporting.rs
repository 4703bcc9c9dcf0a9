//! Where a node's logs and spans go.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::Result;
use quoit_server::{Export, MonitorConfig};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::MakeWriter;

#[derive(Clone, Copy, clap::Args)]
pub struct Reporting {
    /// With json, each line of the log is an object
    #[arg(long, env = "QUOIT_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// Log requests that take this long, without their values, or with 0 none
    #[arg(long, env = "QUOIT_SLOW_REQUEST_MS", value_name = "MS", default_value_t = 500)]
    slow_request_ms: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl Reporting {
    pub fn monitor(self) -> Result<MonitorConfig> {
        Ok(MonitorConfig {
            slow: Some(Duration::from_millis(self.slow_request_ms)).filter(|it| !it.is_zero()),
            export: Export::from_variables(|name| std::env::var(name).ok())?,
        })
    }

    /// Quoit's own news, and only the errors of its libraries. `QUOIT_LOG` overrides that.
    pub fn log_to(
        self,
        writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static,
        in_colour: bool,
    ) {
        let filter = EnvFilter::try_from_env("QUOIT_LOG")
            .unwrap_or_else(|_| "error,quoit=info,openraft=off,scylla=off".into());
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(writer);
        match self.log_format {
            LogFormat::Text => log.with_target(false).with_ansi(in_colour).init(),
            LogFormat::Json => log.json().flatten_event(true).init(),
        }
    }

    pub fn log_to_stderr(self) {
        self.log_to(io::stderr, io::stderr().is_terminal());
    }
}
