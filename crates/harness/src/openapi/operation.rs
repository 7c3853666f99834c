//! One operation as one tool.

use std::collections::HashSet;

use remitrun_referee::Schema;
use remitrun_tools::{Http, UrlPart, may_have_holes};
use serde_json::{Value, json};

use super::Reason;
use super::arguments::{Arguments, Places, is_json, kinds};
use super::document::{Document, list, text};
use super::security::{Credential, credentials};

/// The variable that holds the service's address.
const ADDRESS: &str = "API_URL";
/// What stands for an address that the file does not give. No such name resolves.
const NO_ADDRESS: &str = "https://api.invalid";
/// Some model APIs refuse a longer description.
const MAX_DESCRIPTION: usize = 1024;
const MAX_URL: usize = 2048;

pub(super) struct Operation<'a> {
    pub(super) document: &'a Document<'a>,
    pub(super) method: &'a str,
    pub(super) path: &'a str,
    /// What the operations of this path share.
    pub(super) item: &'a Value,
    pub(super) json: &'a Value,
}

/// A tool that has no name of its own yet.
pub(super) struct Drafted {
    /// The name that it would like.
    pub(super) name: String,
    pub(super) description: String,
    pub(super) parameters: Value,
    /// Its entry in `remit.yaml`.
    pub(super) tool: Value,
    /// Why each optional part that it lacks cannot be sent.
    pub(super) dropped: Vec<Reason>,
    pub(super) variables: Vec<String>,
}

impl<'a> Operation<'a> {
    /// Such as `GET /orders/{id}`.
    pub(super) fn label(&self) -> String {
        let id = self.json["operationId"].as_str().map(|id| format!(" ({id:.100})"));
        format!(
            "{:.20} {:.200}{}",
            self.method.to_ascii_uppercase(),
            self.path,
            id.unwrap_or_default()
        )
    }

    pub(super) fn draft(&self) -> Result<Drafted, Reason> {
        self.document.charge(0)?;
        if !["get", "put", "post", "delete", "patch"].contains(&self.method) {
            return Err("an `http` tool makes a GET, a POST, a PUT, a PATCH or a DELETE".to_owned());
        }
        if !self.json.is_object() || self.json.get("$ref").is_some() {
            return Err("it is not written out as an operation".to_owned());
        }
        self.check_reply()?;
        let mut credentials = credentials(self.document, self.json)?;
        let mut arguments = Arguments::new(self.document);
        let dropped = self.add_arguments(&mut arguments, &mut credentials)?;
        let (server, needs_address) = self.server()?;
        let url = server + &self.template(&mut arguments)?;
        let (parameters, places) = arguments.finish()?;
        Schema::new(parameters.clone())
            .map_err(|error| format!("its arguments' schema is not valid: {error}"))?;

        let mut tool = json!({ "effect": if self.is_get() { "read" } else { "write" } });
        if let Some(title) = self.title() {
            tool["title"] = title.into();
        }
        tool["definition"] = "tools.json".into();
        tool["http"] = self.http(url, places, &credentials)?;
        let name = Some(text(&self.json["operationId"]))
            .filter(|id| id.contains(|c: char| c.is_ascii_alphanumeric()));
        let variables = credentials.into_iter().map(|credential| credential.variable);
        Ok(Drafted {
            name: name.unwrap_or_else(|| format!("{} {}", self.method, self.path)),
            description: self.description(),
            parameters,
            tool,
            dropped,
            variables: variables.chain(needs_address.then(|| ADDRESS.to_owned())).collect(),
        })
    }

    fn is_get(&self) -> bool {
        self.method == "get"
    }

    /// A write is done whatever it answers, but a read is of no use unless it gives JSON.
    fn check_reply(&self) -> Result<(), Reason> {
        let replies = self.json["responses"].as_object().into_iter().flatten();
        let replies = replies.filter(|(status, _)| self.is_get() && status.starts_with('2'));
        // A reply that is described in another file may well be JSON.
        let replies = replies.filter_map(|(_, reply)| self.document.resolve(reply).ok());
        let contents = replies.filter_map(|reply| reply["content"].as_object());
        let contents: Vec<_> = contents.filter(|content| !content.is_empty()).collect();
        self.document.charge(contents.iter().map(|content| content.len() * 32).sum())?;
        match contents.first() {
            Some(first) if !contents.iter().flat_map(|it| it.keys()).any(|kind| is_json(kind)) => {
                Err(format!("it answers with {}, and a read needs JSON", kinds(first)))
            }
            _ => Ok(()),
        }
    }

    /// Gives the reason for each optional part that is dropped. A required one is an error.
    fn add_arguments(
        &self,
        arguments: &mut Arguments<'a>,
        credentials: &mut Vec<Credential>,
    ) -> Result<Vec<Reason>, Reason> {
        let mut dropped = Vec::new();
        let mut keep = |part: &Value, added: Result<(), Reason>| match added {
            Err(reason) if part["required"] != true && part["in"] != "path" => {
                dropped.push(reason);
                Ok(())
            }
            added => added,
        };
        for parameter in self.parameters()? {
            let authorization = Credential::authorization();
            if credentials.iter().any(|credential| credential.is_for(parameter)) {
                continue;
            } else if authorization.is_for(parameter) {
                credentials.push(authorization);
            } else if parameter["in"] != "path"
                || self.path.contains(&format!("{{{}}}", text(&parameter["name"])))
            {
                keep(parameter, arguments.parameter(parameter))?;
            }
        }
        // The path's names come first, so that a member of the body cannot take one.
        self.template(arguments)?;
        let body = self.document.resolve(&self.json["requestBody"])?;
        match body {
            Value::Null => {}
            _ if self.is_get() => keep(body, Err("it is a GET with a body".to_owned()))?,
            // Few files say that a body is required, and a write without it is seldom what is meant.
            _ => arguments.body(body)?,
        }
        Ok(dropped)
    }

    /// Those of the path, unless the operation has its own of that name, and then the operation's.
    fn parameters(&self) -> Result<Vec<&'a Value>, Reason> {
        let all = list(&self.item["parameters"]).iter().chain(list(&self.json["parameters"]));
        let (mut parameters, mut seen) = (Vec::new(), HashSet::new());
        for parameter in all.rev() {
            let parameter = self.document.resolve(parameter)?;
            let (place, name) = (text(&parameter["in"]), text(&parameter["name"]));
            self.document.charge(place.len() + name.len())?;
            let name = if place == "header" { name.to_ascii_lowercase() } else { name };
            parameters.extend(seen.insert((place, name)).then_some(parameter));
        }
        parameters.reverse();
        Ok(parameters)
    }

    /// The start of the URL, and whether the variable must be set for it to lead anywhere.
    fn server(&self) -> Result<(String, bool), Reason> {
        let [own, usual] = [&[self.json, self.item][..], &[self.document.json]]
            .map(|levels| levels.iter().find_map(|level| list(&level["servers"]).first()));
        let server = own.or(usual).unwrap_or(&Value::Null);
        let url = text(&server["url"]);
        self.document.charge(url.len())?;
        let url = fill(&url, |name| Ok(escaped(&text(&server["variables"][name]["default"]))))?;
        let url = url.trim().trim_end_matches('/');
        let url = url.strip_prefix("//").map_or(url.to_owned(), |rest| format!("https://{rest}"));
        if !url.contains("://") {
            let path = url.trim_start_matches(['.', '/']);
            let slash = if path.is_empty() { "" } else { "/" };
            return Ok((format!("${{{ADDRESS}:-{NO_ADDRESS}}}{slash}{path}"), true));
        }
        // A tool needs nothing but its address to be set up.
        Http::new("GET", vec![UrlPart::Text(url.clone())])
            .map_err(|error| format!("its server is `{url:.100}`: {error}"))?;
        let is_apart = own.is_some_and(|own| usual.is_some_and(|usual| own["url"] != usual["url"]));
        Ok((if is_apart { url } else { format!("${{{ADDRESS}:-{url}}}") }, false))
    }

    /// The path, with a hole for each parameter.
    fn template(&self, arguments: &mut Arguments<'a>) -> Result<String, Reason> {
        if !self.path.starts_with('/') || self.path.contains('#') {
            return Err("a path must start with `/`, and have no `#`".to_owned());
        }
        fill(self.path, |name| Ok(format!("{{args.{}}}", arguments.in_path(name)?)))
    }

    fn http(
        &self,
        mut url: String,
        places: Places,
        credentials: &[Credential],
    ) -> Result<Value, Reason> {
        let Places { query, mut headers, mut cookies, body, is_form, .. } = places;
        for credential in credentials {
            let pair = format!("{}={}", credential.name, credential.value());
            match credential.place.as_str() {
                "query" => {
                    url = format!("{url}{}{pair}", if url.contains('?') { '&' } else { '?' })
                }
                "cookie" => cookies.push(pair),
                _ if !may_have_holes(&credential.name) => {
                    return Err(format!("its key would go in the header `{}`", credential.name));
                }
                _ => drop(headers.insert(credential.name.clone(), credential.value().into())),
            }
        }
        if !cookies.is_empty() {
            headers.insert("Cookie".into(), cookies.join("; ").into());
        }
        let mut http = json!({ "method": self.method.to_ascii_uppercase(), "url": url });
        if !headers.is_empty() {
            http["headers"] = headers.into();
        }
        if query.iter().any(|(name, argument)| argument != name) {
            http["query"] = query.into();
        } else if !query.is_empty() && !self.is_get() {
            http["query"] = query.into_values().collect();
        }
        if let Some(body) = body {
            http["body"] = body.into();
        }
        if is_form {
            http["form"] = true.into();
        }
        Ok(http)
    }

    /// What a person who confirms a write is shown.
    fn title(&self) -> Option<String> {
        let title = self.json["summary"].as_str()?.trim().trim_end_matches('.');
        let is_plain = !title.contains(|c: char| c.is_control() || "${}".contains(c));
        (!self.is_get() && is_plain && (1..=80).contains(&title.len())).then(|| title.to_owned())
    }

    fn description(&self) -> String {
        let texts = ["summary", "description"]
            .map(|key| self.json[key].as_str().unwrap_or_default().trim());
        let mut texts: Vec<_> = texts.into_iter().filter(|text| !text.is_empty()).collect();
        texts.dedup();
        if texts.is_empty() {
            return self.label();
        }
        texts
            .iter()
            .flat_map(|text| "\n\n".chars().chain(text.chars()))
            .skip(2)
            .take(MAX_DESCRIPTION)
            .collect()
    }
}

/// The text with each `{name}` replaced, and the rest escaped.
fn fill(
    text: &str,
    mut value: impl FnMut(&str) -> Result<String, Reason>,
) -> Result<String, Reason> {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('{') {
        let (name, after) = after.split_once('}').ok_or("a `{` in its URL is never closed")?;
        filled.extend([escaped(before), value(name)?]);
        rest = after;
        if filled.len() > MAX_URL {
            break;
        }
    }
    filled += &escaped(rest);
    (filled.len() <= MAX_URL)
        .then_some(filled)
        .ok_or(format!("its URL has more than {MAX_URL} bytes"))
}

/// In `remit.yaml`, a brace would open a hole or a variable.
fn escaped(text: &str) -> String {
    text.replace('{', "%7B").replace('}', "%7D")
}
