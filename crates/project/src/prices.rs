//! `price_table`, and what the published data says of a contract's model.

use std::path::Path;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use remitrun_models::{End, PriceTable, Provider, Retirement};

use super::values::named_file;
use crate::files::{self, Node, Reader, quoted};

const DOWNLOAD: &str = "save https://genai-prices.pydantic.dev/v1/prices in the project";

/// The table that `price_table` names, or without that key the one built in.
pub(super) fn table(reader: &mut Reader, node: Option<&Node>, root: &Path) -> Option<PriceTable> {
    let Some(node) = node else { return Some(PriceTable::default()) };
    let name = reader.text(node)?;
    if name.contains("://") {
        let problem = node.problem("`price_table` names a file, since loading reaches no network");
        return reader.keep(Err(problem.help(DOWNLOAD)));
    }
    let text = named_file(reader, node, root)?;
    let refuse = |what: String| node.problem(format!("{} {what}", quoted(&name))).help(DOWNLOAD);
    let file = files::parse_json(text.as_bytes());
    let file = reader.keep(file.map_err(|cause| refuse(format!("is not JSON: {cause}"))))?;
    // The publisher's file holds no date of its own.
    let saved = root.join(&name).metadata().and_then(|file| file.modified()).ok();
    let saved = saved.and_then(|time| time.try_into().ok()).unwrap_or_else(Timestamp::now);
    let table = PriceTable::read(&name, day_of(saved), &file);
    reader.keep(table.map_err(|cause| refuse(format!("is not a table of genai-prices: {cause}"))))
}

/// Warns if the model that `node` names is retired, or is counted at a price that has since changed.
pub(super) fn warn_of_model(reader: &mut Reader, node: &Node, provider: &Provider, name: &str) {
    let model = quoted(&format!("{}/{name}", provider.name));
    if let Some(Retirement { end, successor, .. }) = Retirement::lookup(provider, name) {
        let state = match end {
            End::On(day) if day > day_of(Timestamp::now()) => format!("will be retired on {day}"),
            End::On(day) => format!("was retired on {day}"),
            End::Past => "has been retired".into(),
            End::Announced => "is deprecated, and may already be retired".into(),
        };
        let help = match successor {
            Some(successor) => format!("its provider recommends `{}/{successor}`", provider.name),
            None => "name a current model for live runs".into(),
        };
        reader.warn(node.problem(format!("the model {model} {state}")).help(help));
    }
    let table = &provider.price_table;
    if let Some(day) = table.missed_change(provider, name) {
        let file = quoted(table.name());
        let warning =
            node.problem(format!("{file} lacks the change of {day} in the price of {model}"));
        reader.warn(
            warning.help("the built-in table is newer; renew the file, or remove `price_table`"),
        );
    }
}

fn day_of(time: Timestamp) -> Date {
    Offset::UTC.to_datetime(time).date()
}
