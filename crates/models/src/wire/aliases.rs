//! Other names for the members that Anthropic refuses in a tool's schema, such as `filter[id]`.
//! Only the model sees them: the referee and the tool get the project's own.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use serde_json::Value;

use super::schema::{each_schema, referent, remark};
use super::{list, text};

const LONGEST_NAME: usize = 64;

#[derive(Default)]
pub(super) struct Aliases {
    of_name: HashMap<String, String>,
    to_name: HashMap<String, String>,
}

impl Aliases {
    /// Renames the members that need it, at every depth of a schema.
    pub(super) fn apply(schema: &mut Value) -> Self {
        let mut names = IndexSet::new();
        each_schema(schema, &mut |schema| {
            let properties = schema.get("properties").and_then(Value::as_object);
            names.extend(properties.into_iter().flatten().map(|(name, _)| name.clone()));
        });
        let aliases = Self::choose(&names);
        if !aliases.is_empty() {
            each_schema(schema, &mut |schema| aliases.rename_in(schema));
        }
        aliases
    }

    fn choose(names: &IndexSet<String>) -> Self {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
        let is_fit =
            |name: &str| (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_allowed);
        let mut aliases = Self::default();
        for (position, name) in names.iter().enumerate().filter(|(_, name)| !is_fit(name)) {
            let stem = name.chars().map(|c| if is_allowed(c) { c } else { '_' });
            // The end is left free for a number.
            let stem: String = stem.take(LONGEST_NAME - 8).collect();
            let numbered = (position..).map(|number| format!("{stem}_{number}"));
            let alias = std::iter::once(stem.clone()).chain(numbered).find(|alias| {
                is_fit(alias) && !names.contains(alias) && !aliases.to_name.contains_key(alias)
            });
            let alias = alias.unwrap_or_default();
            aliases.of_name.insert(name.clone(), alias.clone());
            aliases.to_name.insert(alias, name.clone());
        }
        aliases
    }

    fn rename_in(&self, schema: &mut serde_json::Map<String, Value>) {
        let rename_all = |names: &mut Value| {
            for name in names.as_array_mut().into_iter().flatten() {
                if let Some(alias) = self.of_name.get(text(name)) {
                    *name = alias.as_str().into();
                }
            }
        };
        schema.get_mut("required").map(rename_all);
        for keyword in ["properties", "dependentRequired", "dependentSchemas", "dependencies"] {
            let Some(Value::Object(each)) = schema.get_mut(keyword) else { continue };
            for (name, mut value) in std::mem::take(each) {
                rename_all(&mut value);
                let alias = self.of_name.get(&name);
                // The instructions and the referee's rejections use the project's name.
                if let ("properties", Some(_), Value::Object(it)) = (keyword, alias, &mut value) {
                    remark(it, &format!("Elsewhere this is called `{name}`."));
                }
                each.insert(alias.cloned().unwrap_or(name), value);
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.of_name.is_empty()
    }

    /// Gives arguments from the wire the names of the `original` schema.
    pub(super) fn restore(&self, arguments: &mut Value, original: &Value) {
        if !self.is_empty() {
            rename(arguments, vec![original], original, &self.to_name);
        }
    }

    /// The reverse of [`Self::restore`].
    pub(super) fn substitute(&self, arguments: &mut Value, original: &Value) {
        rename(arguments, vec![original], original, &self.of_name);
    }
}

/// Renames only the members that `schemas` declare at that place, so that the keys of a free map
/// stay as they are. A member that was given under both names keeps both, for the referee to judge.
fn rename<'a>(
    value: &mut Value,
    schemas: Vec<&'a Value>,
    root: &'a Value,
    new_names: &HashMap<String, String>,
) {
    if !value.is_object() && !value.is_array() {
        return;
    }
    let schemas = with_parts(schemas, root);
    let declared =
        |name: &str| schemas.iter().filter_map(|it| it["properties"].get(name)).collect();
    if let Value::Object(members) = value {
        let given: HashSet<_> = members.keys().cloned().collect();
        for (name, mut member) in std::mem::take(members) {
            let new_name = new_names.get(&name).filter(|new| !given.contains(*new));
            let mut inner: Vec<_> = declared(&name);
            inner.extend(new_name.map(|new| declared(new)).unwrap_or_default());
            let new_name = new_name.filter(|_| !inner.is_empty());
            if inner.is_empty() {
                let patterned = schemas.iter().filter_map(|it| it["patternProperties"].as_object());
                inner.extend(patterned.flat_map(|each| each.values()));
                inner.extend(schemas.iter().filter_map(|it| it.get("additionalProperties")));
            }
            rename(&mut member, inner, root, new_names);
            members.insert(new_name.cloned().unwrap_or(name), member);
        }
    }
    for (position, item) in value.as_array_mut().into_iter().flatten().enumerate() {
        let inner = schemas.iter().flat_map(|it| {
            let (places, items) = (&it["prefixItems"], &it["items"]);
            [&places[position], &items[position], items, &it["additionalItems"]]
        });
        rename(item, inner.collect(), root, new_names);
    }
}

/// These schemas, and all that they refer to or are composed of, each once.
fn with_parts<'a>(mut waiting: Vec<&'a Value>, root: &'a Value) -> Vec<&'a Value> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    while let Some(schema) = waiting.pop() {
        if schema.is_object() && seen.insert(std::ptr::from_ref(schema)) {
            found.push(schema);
            waiting.extend(referent(root, text(&schema["$ref"])));
            waiting.extend(["allOf", "anyOf", "oneOf"].iter().flat_map(|it| list(&schema[it])));
            waiting.extend(["if", "then", "else"].map(|it| &schema[it]));
            let dependent = ["dependentSchemas", "dependencies"].map(|it| schema[it].as_object());
            waiting.extend(dependent.into_iter().flatten().flat_map(|each| each.values()));
        }
    }
    found
}
