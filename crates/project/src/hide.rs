//! `source.hide`, and the ways in which it could fail to hide.

use remitrun_referee::{Path, Template, Tool, Yields};

use super::paths::Scope;
use super::tool::Declared;
use crate::files::{Node, Reader, quoted};

/// Reads the list of a tool whose other keys have been read.
pub(super) fn read(reader: &mut Reader, node: &Node, scope: &mut Scope, tool: &Tool) -> Vec<Path> {
    if tool.yields == Yields::Query {
        let problem = node.problem("the model names a `query`'s columns, so none can be hidden");
        reader.report(problem.help("give it a database or a role that cannot read the column"));
    }
    let source = &tool.source;
    let used: Vec<_> = (source.id.iter().flat_map(Template::holes))
        .chain(source.about.values())
        .chain([&source.current, &source.updated, &source.owner].into_iter().flatten())
        .collect();
    let paths = reader.one_or_more(node).iter().filter_map(|node| {
        let path = scope.path(reader, node, &["record"])?;
        if path.segments().len() == 1 {
            reader.report(node.expected("a path into the record, such as `record.iban`"));
        } else if let Some(used) = used.iter().find(|it| it.segments().starts_with(path.segments()))
        {
            let used = quoted(&used.to_string());
            reader.report(node.problem(format!("this hides {used}, which `source` also uses")));
        }
        Some(path)
    });
    paths.collect()
}

/// A write often returns the very record that a read does, and would show what the read hides.
pub(super) fn warn_of_gaps<'a>(reader: &mut Reader, tools: impl Iterator<Item = &'a Declared>) {
    let tools: Vec<_> = tools.filter(|it| it.tool.source.id.is_some()).collect();
    let hiding: Vec<_> = tools.iter().filter(|it| !it.tool.source.hide.is_empty()).collect();
    for Declared { tool, node, .. } in &tools {
        let alike = hiding.iter().filter(|other| other.tool.source.id == tool.source.id);
        let mut hidden =
            alike.flat_map(|other| other.tool.source.hide.iter().map(move |path| (other, path)));
        if let Some((other, path)) = hidden.find(|(_, path)| !tool.source.hide.contains(path)) {
            let (name, other) = (&tool.name, &other.tool.name);
            let warning = node.pointer("/source/id").problem(format!(
                "`{name}` gives the same source as `{other}`, and does not hide `{path}`"
            ));
            reader.warn(warning.help("give both the same `hide`"));
        }
    }
}
