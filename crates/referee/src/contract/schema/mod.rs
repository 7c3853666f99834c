//! JSON Schemas, and the field maps that are made of them.

mod dialect;
mod formats;
mod pattern;

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use jsonschema::error::ValidationErrorKind;
use jsonschema::{PatternOptions, PatternSyntax, ValidationError, Validator};
use serde_json::{Map, Value, json};

use self::dialect::Writer;
use super::{Path, SyntaxError, Template};
use crate::json::{clip, descendants};

/// Compiling takes time that grows with the square of their number.
const MAX_REFERENCES: usize = 1000;

/// A compiled JSON Schema. It never follows a `$ref` out of itself.
#[derive(Clone, Debug)]
pub struct Schema(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    json: Value,
    /// It reads patterns as JavaScript does, unless only pydantic's reading will do.
    validator: Validator,
    /// The same with pydantic's patterns, in which `\w` is a letter of any script. Those are slow
    /// to compile, so that waits until a value needs it.
    second: OnceLock<Option<Validator>>,
}

impl Schema {
    /// Compiles a schema, which may also be in the dialect of pydantic, zod or OpenAPI 3.0.
    pub fn new(json: Value) -> Result<Self, SyntaxError> {
        if references(&json) > MAX_REFERENCES {
            return Err(SyntaxError(format!("it has more than {MAX_REFERENCES} of `$ref`")));
        }
        let writer = Writer::of(&json);
        // A name that misses a pattern leaves its value unchecked, so the wider reading must decide.
        let has_patterned_names = writer == Writer::Pydantic
            && descendants(&json).any(|part| part.get("patternProperties").is_some());
        let validator = match has_patterned_names.then(|| with_pydantic_patterns(&json)).flatten() {
            Some(validator) => validator,
            None => formats::options(writer)
                .build(&dialect::plain(&json, &pattern::from_javascript))
                .or_else(|error| {
                    with_pydantic_patterns(&json).ok_or_else(|| SyntaxError(describe(&error)))
                })?,
        };
        Ok(Self(Arc::new(Compiled { json, validator, second: OnceLock::new() })))
    }

    /// The schema as it was given.
    pub fn json(&self) -> &Value {
        &self.0.json
    }

    /// Says how `value` breaks the schema, if it does.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        if self.accepts(value) {
            return Ok(());
        }
        let errors = self.0.validator.iter_errors(value).take(4).map(|error| describe(&error));
        Err(errors.collect::<Vec<_>>().join("; "))
    }

    fn accepts(&self, value: &Value) -> bool {
        let Compiled { json, validator, second } = &*self.0;
        let compile =
            || (Writer::of(json) != Writer::Standard).then(|| with_pydantic_patterns(json))?;
        validator.is_valid(value)
            || second.get_or_init(compile).as_ref().is_some_and(|second| second.is_valid(value))
    }

    /// Removes each member that is null where the schema takes no null. Under a provider's strict
    /// mode, that is how a model leaves an option out. A null that the schema takes means something.
    pub(crate) fn drop_null_options(&self, value: &mut Value) {
        if !descendants(value).any(Value::is_null) || self.accepts(value) {
            return;
        }
        let mut refused = Vec::new();
        self.0.validator.iter_errors(value).for_each(|error| refused_nulls(&error, &mut refused));
        for (parent, name) in refused {
            if let Some(members) = value.pointer_mut(&parent).and_then(Value::as_object_mut) {
                members.shift_remove(&name);
            }
        }
    }

    pub(crate) fn declares(&self, member: &str) -> bool {
        self.json().get("properties").is_some_and(|properties| properties.get(member).is_some())
    }
}

/// `None` if the schema has no pattern, or has one that pydantic cannot read.
fn with_pydantic_patterns(json: &Value) -> Option<Validator> {
    descendants(json).find_map(|part| part.get("pattern").or(part.get("patternProperties")))?;
    let writer = Writer::of(json);
    // Digits of other scripts are seldom meant, so they pass only where pydantic plainly lets them.
    let respell =
        if writer == Writer::Pydantic { str::to_owned } else { pattern::with_plain_digits };
    let patterns = PatternOptions::fancy_regex().syntax(PatternSyntax::Engine);
    let options = formats::options(writer).with_pattern_options(patterns);
    options.build(&dialect::plain(json, &respell)).ok()
}

/// Adds the declared members that an error refuses for being null, each as its parent's pointer and its name.
fn refused_nulls(error: &ValidationError<'_>, refused: &mut Vec<(String, String)>) {
    if error.instance().is_null() {
        let member = error.instance_path().as_str().rsplit_once('/').filter(|(_, name)| {
            format!("{}/", error.evaluation_path().as_str())
                .contains(&format!("/properties/{name}/"))
        });
        let unescaped = |name: &str| name.replace("~1", "/").replace("~0", "~");
        refused.extend(member.map(|(parent, name)| (parent.to_owned(), unescaped(name))));
    } else if let ValidationErrorKind::AnyOf { context }
    | ValidationErrorKind::OneOfNotValid { context } = error.kind()
    {
        // A branch that would fit without its nulls is the one that the model meant.
        let fits = |branch: &&Vec<ValidationError<'_>>| branch.iter().all(is_about_nulls);
        let meant = context.iter().filter(fits).min_by_key(|branch| branch.len());
        meant.into_iter().flatten().for_each(|inner| refused_nulls(inner, refused));
    }
}

fn is_about_nulls(error: &ValidationError<'_>) -> bool {
    match error.kind() {
        _ if error.instance().is_null() => true,
        ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context } => {
            context.iter().any(|branch| branch.iter().all(is_about_nulls))
        }
        _ => false,
    }
}

fn references(schema: &Value) -> usize {
    match schema {
        Value::Array(items) => items.iter().map(references).sum(),
        Value::Object(members) => {
            members.iter().map(|(key, value)| usize::from(key == "$ref") + references(value)).sum()
        }
        _ => 0,
    }
}

fn describe(error: &ValidationError<'_>) -> String {
    let message = clip(&error.to_string(), 300);
    match error.instance_path().to_string().strip_prefix('/') {
        Some(place) => format!("at `{}`, {message}", clip(&place.replace('/', "."), 100)),
        None => message,
    }
}

/// The JSON Schema of an object that has any of these fields, and no others.
pub(crate) fn object_of(fields: &IndexMap<String, Field>) -> Value {
    let properties: Map<_, _> =
        fields.iter().map(|(name, field)| (name.clone(), field.schema.json().clone())).collect();
    json!({ "type": "object", "properties": properties, "required": [], "additionalProperties": false })
}

/// One entry of a field map. Only an answer's fields use more than `schema` and `optional`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Field {
    /// The field's schema, without Remit's own keys.
    pub schema: Schema,
    /// Whether it may be left out.
    pub optional: bool,
    /// The path that supports it in a record or in a document's facts. By default its name.
    pub from: Option<Path>,
    /// The forms in which a quote must state it, each with one `{value}` hole.
    pub stated_as: Vec<Template>,
    /// Whether it is worked out from sources, so that its support is unchecked.
    pub derived: bool,
    /// Whether it is free words, which are never evidence.
    pub prose: bool,
}

impl Field {
    /// A required field.
    pub fn new(schema: Schema) -> Self {
        Self {
            schema,
            optional: false,
            from: None,
            stated_as: Vec::new(),
            derived: false,
            prose: false,
        }
    }
}
