//! An operation's parameters and body as a tool's arguments, each with its place in the request.

use std::collections::{HashMap, HashSet};

use remitrun_tools::may_have_holes;
use serde_json::{Map, Value, json};

use super::Reason;
use super::document::{Document, list, text};
use super::names::Names;
use super::schema::Schemas;

/// Remit writes these itself.
const OWN_HEADERS: [&str; 3] = ["accept", "content-type", "idempotency-key"];

const FORM: &str = "application/x-www-form-urlencoded";

/// Where the arguments go.
#[derive(Default)]
pub(super) struct Places {
    /// The argument that fills each of the path's parameters.
    pub(super) path: HashMap<String, String>,
    pub(super) query: Map<String, Value>,
    pub(super) headers: Map<String, Value>,
    pub(super) cookies: Vec<String>,
    /// The argument that is the whole body.
    pub(super) body: Option<String>,
    pub(super) is_form: bool,
}

pub(super) struct Arguments<'a> {
    document: &'a Document<'a>,
    schemas: Schemas<'a>,
    names: Names,
    properties: Map<String, Value>,
    required: Vec<String>,
    pub(super) places: Places,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(document: &'a Document<'a>) -> Self {
        let (names, properties, required, places) = Default::default();
        Self { document, schemas: Schemas::new(document), names, properties, required, places }
    }

    /// Adds a parameter, or says why it cannot be sent.
    pub(super) fn parameter(&mut self, parameter: &'a Value) -> Result<(), Reason> {
        let (name, place) = (text(&parameter["name"]), text(&parameter["in"]));
        self.schemas.charge(name.len() + text(&parameter["description"]).len())?;
        let cannot = |why: &str| Err(format!("its {place:.20} parameter `{name:.64}` {why}"));
        let is_required = place == "path" || parameter["required"] == true;
        match place.as_str() {
            "header" if OWN_HEADERS.iter().any(|own| own.eq_ignore_ascii_case(&name)) => {
                return Ok(());
            }
            "header" if !may_have_holes(&name) => return cannot("is not one that a model may set"),
            "cookie" if !is_required || !is_word(&name) => return cannot("cannot be sent"),
            "path" | "query" | "header" | "cookie" if !name.is_empty() => {}
            _ => return cannot("is not valid OpenAPI 3"),
        }
        let shape = self.schemas.without_null(&parameter["schema"])?;
        if parameter.get("content").is_some() || !self.is_flat(shape)? {
            return cannot("is an object, and only single values and lists of them can go there");
        }
        let joint = match (place.as_str(), parameter["style"].as_str()) {
            ("query", None | Some("form")) if parameter["explode"] != false => None,
            ("query", _) if parameter["explode"] == true => None,
            ("header", _) => None,
            (_, None | Some("form" | "simple")) if place != "path" => Some("commas"),
            ("path", None | Some("simple")) => Some("commas"),
            ("query", Some("spaceDelimited")) => Some("spaces"),
            ("query", Some("pipeDelimited")) => Some("`|`"),
            (_, style) => {
                return cannot(&format!("has the style `{:.20}`", style.unwrap_or_default()));
            }
        };
        let mut description = text(&parameter["description"]);
        let schema = match joint.filter(|_| is(shape, "array")) {
            // Remit would repeat the name, so the model writes the list as the service wants it.
            Some(joint) => {
                description += &format!(" Several values have {joint} between them.");
                if let Some(values) =
                    self.document.resolve(&shape["items"])?.get("enum").map(Value::to_string)
                {
                    self.schemas.charge(values.len())?;
                    description += &format!(" Each is one of {values}.");
                }
                json!({ "type": "string" })
            }
            None => self.schemas.argument(&parameter["schema"])?,
        };
        let argument = self.add(&name, described(schema, &description), is_required);
        let (places, hole) = (&mut self.places, format!("{{args.{argument}}}"));
        match place.as_str() {
            "path" => drop(places.path.insert(name, argument)),
            "query" => drop(places.query.insert(name, argument.into())),
            "header" => drop(places.headers.insert(name, hole.into())),
            _ => places.cookies.push(format!("{name}={hole}")),
        }
        Ok(())
    }

    /// Whether the schema is that of a single value, or of a list of them.
    fn is_flat(&self, schema: &'a Value) -> Result<bool, Reason> {
        let shape = self.schemas.without_null(schema)?;
        let items = self.document.resolve(&shape["items"])?;
        let is_object = |it: &Value| is(it, "object") || it.get("properties").is_some();
        Ok(!is_object(shape) && !is_object(items) && !is(items, "array"))
    }

    /// Services differ in how they want an object written in a form, so only flat ones are taken.
    fn check_form(&self, media: &'a Value) -> Result<(), Reason> {
        let members = self.schemas.members(self.schemas.without_null(&media["schema"])?)?;
        let mut encodings = media["encoding"].as_object().into_iter().flat_map(Map::values);
        let mut is_flat = members.is_some() && !encodings.any(|it| it["explode"] == false);
        for (_, schema) in members.unwrap_or_default().each {
            is_flat &= self.is_flat(schema)?;
        }
        is_flat
            .then_some(())
            .ok_or("its body is a form with more than single values and lists".into())
    }

    /// The argument for a parameter of the path. A file may have forgotten to declare it.
    pub(super) fn in_path(&mut self, name: &str) -> Result<String, Reason> {
        self.schemas.charge(name.len())?;
        if let Some(argument) = self.places.path.get(name) {
            return Ok(argument.clone());
        }
        let argument = self.add(name, json!({ "type": "string" }), true);
        self.places.path.insert(name.to_owned(), argument.clone());
        Ok(argument)
    }

    /// Adds the members of a body as arguments or, where that would change its meaning, the body as one.
    pub(super) fn body(&mut self, body: &'a Value) -> Result<(), Reason> {
        let Some(content) = body["content"].as_object().filter(|it| !it.is_empty()) else {
            return Ok(());
        };
        let of_kind = |wanted: &str| content.iter().find(|(kind, _)| essence(kind) == wanted);
        let json = of_kind("application/json").or(content.iter().find(|(kind, _)| is_json(kind)));
        let Some((kind, media)) = json.or(of_kind(FORM)) else {
            return Err(format!(
                "its body is {}, and Remit sends JSON or a plain form",
                kinds(content)
            ));
        };
        match essence(kind) {
            kind if kind == FORM => self.check_form(media).map(|()| self.places.is_form = true)?,
            kind if kind != "application/json" && kind.split('/').all(is_word) => {
                self.places.headers.insert("Content-Type".into(), kind.into());
            }
            _ => {}
        }
        let is_required = body["required"] == true;
        let members = self.schemas.members(self.schemas.without_null(&media["schema"])?)?;
        let members = members.filter(|members| {
            let mut seen = HashSet::new();
            members.each.iter().all(|(name, _)| self.names.is_free(name) && seen.insert(name))
        });
        match members {
            Some(members) => {
                for (name, schema) in members.each {
                    let schema = self.schemas.argument(schema)?;
                    self.add(name, schema, members.required.contains(&name));
                }
            }
            None => {
                let description = text(&body["description"]);
                self.schemas.charge(description.len())?;
                let schema = described(self.schemas.argument(&media["schema"])?, &description);
                self.places.body = Some(self.add("body", schema, is_required));
            }
        }
        Ok(())
    }

    fn add(&mut self, wanted: &str, schema: Value, is_required: bool) -> String {
        let name = self.names.claim(wanted);
        self.properties.insert(name.clone(), schema);
        self.required.extend(is_required.then(|| name.clone()));
        name
    }

    /// The schema of all the arguments, and their places.
    pub(super) fn finish(self) -> Result<(Value, Places), Reason> {
        let mut schema = json!({
            "type": "object", "properties": self.properties, "required": self.required,
            "additionalProperties": false,
        });
        let definitions = self.schemas.definitions()?;
        if !definitions.is_empty() {
            schema["$defs"] = definitions.into();
        }
        Ok((schema, self.places))
    }
}

fn is(schema: &Value, kind: &str) -> bool {
    schema["type"] == kind || list(&schema["type"]).contains(&kind.into())
}

fn described(mut schema: Value, description: &str) -> Value {
    if let Some(members) = schema.as_object_mut().filter(|_| !description.trim().is_empty()) {
        members.insert("description".into(), description.trim().into());
    }
    schema
}

/// Whether the text can stand in a header or a query as it is, and in `remit.yaml` means only itself.
pub(super) fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
}

/// A media type without its parameters.
fn essence(kind: &str) -> String {
    kind.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// Whether JSON is of this media type, or among this range of them.
pub(super) fn is_json(kind: &str) -> bool {
    let kind = essence(kind);
    kind.ends_with("/json") || kind.ends_with("+json") || ["*/*", "application/*"].contains(&&*kind)
}

/// The media types of a body, for a message.
pub(super) fn kinds(content: &Map<String, Value>) -> String {
    let kinds: Vec<_> = content.keys().take(3).map(|kind| format!("`{kind:.64}`")).collect();
    kinds.join(" or ")
}
