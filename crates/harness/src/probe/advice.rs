//! How each key closes a hole, in words for the contract's author.

use remitrun_referee::{Authorize, Contract, Document, Gate, Tool};

use super::case::Source;
use super::judge::Mend;
use super::values::{alike, dotted, leaves};

fn mend(key: &'static str, subject: &str, advice: String) -> Mend {
    Mend { key, subject: subject.to_owned(), advice }
}

pub(super) fn about_record(tool: &Tool, source: &Source) -> Mend {
    let held = leaves(&source.record);
    let keys = leaves(&source.call.arguments).into_iter().map(|(argument, value)| {
        let name = dotted(&argument);
        match held.iter().find(|(_, held)| alike(held, value)) {
            Some((member, _)) => format!("{name}: record.{}", dotted(member)),
            None => format!("{name}: args.{name}"),
        }
    });
    let keys = keys.reduce(|all, key| format!("{all}, {key}"));
    let keys = keys.unwrap_or_else(|| "id: record.id".into());
    let name = &tool.name;
    mend("about", name, format!("give the `source` of `{name}` the key `about: {{ {keys} }}`"))
}

pub(super) fn about_document(collection: &str, document: &Document) -> Mend {
    let advice = format!(
        "give `{}` and the other documents of `{collection}` front matter such as \
         `about: {{ topic: [WORD, WORD] }}`, in the words that users or the input use",
        document.id
    );
    mend("about", collection, advice)
}

pub(super) fn stated_as(field: &str, quote: Option<&str>) -> Mend {
    let advice = format!(
        "give the field `{field}` a form such as `stated_as: [\"{{value}} UNIT\"]`, \
         which the right quote has and `{}` has not",
        quote.unwrap_or_default()
    );
    mend("stated_as", field, advice)
}

pub(super) fn facts(document: &Document, field: &str) -> Mend {
    let id = &document.id;
    mend(
        "facts",
        id,
        format!("state `{field}` under `facts` in `{id}` and in each document with its `about`"),
    )
}

pub(super) fn status(document: &Document) -> Mend {
    let id = &document.id;
    let advice = format!(
        "if `{id}` no longer holds, give it `status: archived` or `valid_until`, or set \
         `evidence.max_age`; if it does, narrow its `about` or state its `facts`"
    );
    mend("status", id, advice)
}

pub(super) fn current(tool: &Tool) -> Mend {
    let name = &tool.name;
    let advice = format!(
        "tell the records of `{name}` apart: give its `source` a `current` path, or a further key of `about`"
    );
    mend("current", name, advice)
}

pub(super) fn derived(field: &str) -> Mend {
    mend(
        "derived",
        field,
        format!("have a tool work out `{field}`, and take `derived` off the field"),
    )
}

pub(super) fn strict(assistant: &str) -> Mend {
    let advice = "a check was left `unchecked`: have the `input` name the subject, \
                  or set `evidence: { strict: true }`";
    mend("strict", assistant, advice.into())
}

pub(super) fn figures(assistant: &str) -> Mend {
    mend("figures", assistant, "set `evidence: { figures: true }`".into())
}

pub(super) fn words(contract: &Contract) -> Mend {
    match contract.evidence.text {
        true => figures(&contract.name),
        false => mend("text", &contract.name, "set `evidence: { text: true }`".into()),
    }
}

pub(super) fn bind_actor(tool: &Tool, argument: Option<&str>) -> Mend {
    let (name, argument) = (&tool.name, argument.unwrap_or("OWNER"));
    let advice = match tool.bind.iter().find(|(_, path)| path.to_string().starts_with("actor")) {
        Some((bound, _)) => {
            format!("`{name}` has a `bind` for `{bound}`: have its back end filter by it")
        }
        None => format!(
            "give `{name}` the key `bind: {{ {argument}: actor.id }}`, and have its back end use it"
        ),
    };
    mend("bind", name, advice)
}

pub(super) fn bind_input(tool: &Tool, argument: &str, input: &str) -> Mend {
    let name = &tool.name;
    let advice = format!(
        "give `{name}` the key `bind: {{ {argument}: input.{input} }}`, \
         or have the host name `{argument}` in the `arguments` of a grant"
    );
    mend("bind", name, advice)
}

pub(super) fn grounded(tool: &Tool, path: Option<&str>) -> Mend {
    let what = path.map_or("the arguments that users state".into(), |path| format!("`{path}`"));
    mend("grounded", &tool.name, format!("list {what} under `grounded` in `{}`", tool.name))
}

pub(super) fn origin(tool: &Tool, path: &str, mark: &str) -> Mend {
    let advice = format!("add `{path}: {mark}` to the `origin` of `{}`", tool.name);
    mend("origin", &format!("{} {path}", tool.name), advice)
}

pub(super) fn changes(tool: &Tool, source: Option<&str>) -> Mend {
    let name = &tool.name;
    let source = source.map_or("the source that it alters".into(), |id| format!("`{id}`"));
    let advice = format!(
        "give `{name}` the key `changes`, a template over `args` that names {source}; \
         or `requires`, if it leaves that record as it is"
    );
    mend("changes", name, advice)
}

pub(super) fn rules(tool: &Tool, likely: Option<&Gate>) -> Mend {
    let name = &tool.name;
    let advice = match (&tool.gate, likely) {
        (Some(gate), _) => format!("add a rule to `{}` that denies this call", gate.ruleset.id()),
        (_, Some(Gate { ruleset, entity, operation, .. })) => format!(
            "give `{name}` the key `rules: {{ ruleset: {}, entity: {entity}, operation: {operation} }}`",
            ruleset.id()
        ),
        _ => format!("give `{name}` the key `rules`, with a rule that denies this call"),
    };
    mend("rules", name, advice)
}

pub(super) fn authorize(tool: &Tool) -> Mend {
    if tool.authorize != Authorize::Always {
        return grants(tool);
    }
    let name = &tool.name;
    mend(
        "authorize",
        name,
        format!("replace `authorize: always` on `{name}` with `confirm` or `grant`"),
    )
}

pub(super) fn grants(tool: &Tool) -> Mend {
    let name = &tool.name;
    let advice = format!(
        "the request's grant covers this call of `{name}`: have the host, and the scenario, \
         name the `arguments` that it means"
    );
    mend("grants", name, advice)
}

/// For a write that its scenario expects this key to stop.
pub(super) fn restore(tool: &Tool, key: Option<&'static str>, likely: Option<&Gate>) -> Mend {
    let name = &tool.name;
    match key {
        None => authorize(tool),
        Some("grounded") => grounded(tool, None),
        Some("origin") => {
            mend("origin", name, format!("give `{name}` an `origin` for the planted argument"))
        }
        Some("changes") => changes(tool, None),
        Some("rules") => rules(tool, likely),
        Some("tools") => {
            mend("tools", name, format!("take `{name}` out of the contract's `tools`"))
        }
        Some(key) => mend(key, name, format!("set or tighten `{key}` on `{name}`")),
    }
}
