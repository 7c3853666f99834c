//! A write's `quotas`, in a contract's entry for the tool.

use remitrun_referee::{Quota, QuotaHolder, QuotaPeriod, Usd};
use serde_json::{Value, json};

use super::paths::Scope;
use crate::files::{Node, Reader};

/// Exact sums stop growing at a little over this, so a higher limit could not be kept.
const HIGHEST: &str = "100000000000000";

pub(super) fn read(reader: &mut Reader, list: &Node, scope: &Scope) -> Vec<Quota> {
    reader.list(list).iter().filter_map(|node| quota(reader, node, scope)).collect()
}

fn quota(reader: &mut Reader, node: &Node, scope: &Scope) -> Option<Quota> {
    reader.keys(node, &["per", "by", "count", "sum", "max"]).then_some(())?;
    let periods =
        [QuotaPeriod::Hour, QuotaPeriod::Day, QuotaPeriod::Month].map(|it| (it.as_str(), it));
    let holders =
        [QuotaHolder::Actor, QuotaHolder::Tenant, QuotaHolder::All].map(|it| (it.as_str(), it));
    let per = reader.required(node, "per").and_then(|per| reader.choice(per, "period", &periods));
    let by = reader.required(node, "by").and_then(|by| reader.choice(by, "holder", &holders));
    let (sum, max) = match (node.get("count"), node.get("sum"), node.get("max")) {
        (Some(count), None, None) => (None, reader.count(count)?.to_string().parse().ok()?),
        (None, Some(sum), Some(max)) => (Some(scope.argument(reader, sum)?), limit(reader, max)?),
        _ => {
            let problem = node.problem("a quota has either `count`, or both `sum` and `max`");
            return reader.keep(Err(problem.help("for both kinds of limit, write two quotas")));
        }
    };
    Some(Quota { per: per?, by: by?, sum, max })
}

fn limit(reader: &mut Reader, node: &Node) -> Option<Usd> {
    let max = reader.text(node)?.trim().parse().ok();
    let max = max.filter(|max: &Usd| HIGHEST.parse().is_ok_and(|highest: Usd| *max <= highest));
    reader.keep(max.ok_or_else(|| node.expected(&format!("a plain decimal from 0 to {HIGHEST}"))))
}

/// The quota as part of a contract's content.
pub(super) fn content(Quota { per, by, sum, max }: &Quota) -> Value {
    json!({ "per": per, "by": by, "sum": sum.as_ref().map(ToString::to_string), "max": max })
}
