//! Tells the wire's side of the proxy what the referee lets a model be offered.

use remitrun_models::proxy::Offered;
use remitrun_referee::transcript::Proxied;
use remitrun_referee::{Contract, FINISHING_TOOLS};

pub(super) struct Offer<'a>(pub(super) &'a Contract, pub(super) &'a Proxied<'a>);

impl Offered for Offer<'_> {
    fn bound(&self, name: &str) -> Option<Vec<&str>> {
        match self.0.tool_on_wire(name) {
            Some(tool) => tool.enabled.then(|| tool.bind.keys().map(String::as_str).collect()),
            None => FINISHING_TOOLS.contains(&name).then(Vec::new),
        }
    }

    fn may_host(&self, name: &str) -> bool {
        self.1.may_host(name)
    }
}
