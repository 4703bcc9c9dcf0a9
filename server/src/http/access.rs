//! Who may use a route. The statements that it runs are judged besides, as any client's are.

use quoit_monitor::Event;
use quoit_query::Error;

use super::call::Call;
use super::problem::Problem;
use super::routes::Route;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Needs {
    /// It tells nothing of the cluster.
    Nothing,
    /// And whatever its statements need, if it runs any.
    Login,
    Superuser,
}

impl Call<'_> {
    #[inline]
    pub fn admit(&self, route: &Route) -> Result<(), Problem> {
        let client = self.client();
        if route.needs == Needs::Nothing || client.asker.is_unlimited() {
            return Ok(());
        }
        let monitor = self.monitor()?;
        let roles = &monitor.metadata().state().roles;
        let refusal = if !client.asker.is_logged_in(roles) {
            Error::LoggedOut
        } else if route.needs == Needs::Superuser && !client.asker.is_superuser(roles) {
            Error::Unauthorized(format!("Only superusers can use {}", route.path))
        } else {
            return Ok(());
        };
        // The request's own path may hold a key.
        let what = || format!("{} {}: {refusal}", route.method, route.path);
        monitor.audit().note_with(Event::Refusal, &client.asker.name(roles), client.address, what);
        Err(refusal.into())
    }
}
