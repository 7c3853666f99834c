//! `providers`: where models are served, with which key and at what price.

use std::path::Path;

use indexmap::IndexMap;
use remitrun_base::spelling::nearest;
use remitrun_models::{Api, Header, Key, Pricing, Provider, Rates, Secret};

use super::load::Named;
use super::values::{name, words};
use super::variables::{self, is_variable_name};
use crate::files::{Kind, Node, Problem, Reader, quoted};

const KEYS: [&str; 12] = [
    "api",
    "url",
    "key",
    "key_header",
    "headers",
    "prices",
    "stream",
    "small_model",
    "strict",
    "output_cap",
    "context_window",
    "options",
];

pub(super) fn read(reader: &mut Reader, section: Option<&Node>, root: &Path) -> Named<Provider> {
    let mut providers =
        Named::read(reader, section, |reader, key, node| provider(reader, key, node, root));
    for name in Provider::BUILT_IN {
        providers.0.entry(name.into()).or_insert_with(|| Provider::built_in(name));
    }
    providers
}

/// Splits `provider/name`.
fn split(model: &str) -> Option<(&str, &str)> {
    model.split_once('/').filter(|(provider, name)| !provider.is_empty() && !name.trim().is_empty())
}

/// The entry for the provider of `provider/name`, and the name. `problem` gives a message its place.
pub(super) fn find<'a, 'm, T>(
    providers: &'a IndexMap<String, T>,
    model: &'m str,
    problem: impl Fn(String) -> Problem,
) -> Result<(&'a T, &'m str), Problem> {
    let help = "a model is named `PROVIDER/NAME`, such as `anthropic/claude-sonnet-5-6`";
    let fault = if model.is_empty() {
        "no model is named".into()
    } else {
        format!("the model {} has no provider", quoted(model))
    };
    let (provider, name) = split(model).ok_or_else(|| problem(fault).help(help))?;
    let unknown = || {
        problem(format!("unknown provider {}", quoted(provider)))
            .suggest(provider, providers.keys().map(String::as_str))
    };
    Ok((providers.get(provider).ok_or_else(unknown)?, name))
}

fn provider(reader: &mut Reader, key: &Node, node: &Node, root: &Path) -> Option<Provider> {
    reader.keys(node, &KEYS).then_some(())?;
    let name = name(reader, key)?;
    let built_in = Provider::built_in(&name);
    if built_in.is_none() {
        if let Some(near) = nearest(&name, Provider::BUILT_IN).filter(|_| node.get("api").is_none())
        {
            reader.report(key.unknown("provider", [near]));
            return None;
        }
        for key in ["api", "url", "key"] {
            reader.required(node, key);
        }
    }
    let apis: Vec<_> = Api::NAMES.into_iter().zip(Api::ALL).collect();
    let api = node
        .get("api")
        .and_then(|api| reader.choice(api, "API", &apis))
        .or(built_in.as_ref().map(|it| it.api));
    let url = node
        .get("url")
        .and_then(|url| endpoint(reader, url))
        .or(built_in.as_ref().map(|it| it.url.clone()));
    let standing = built_in.as_ref().map(|it| it.key.clone()).unwrap_or_default();
    let key = node
        .get("key")
        .and_then(|key| credential(reader, key, standing.clone(), root))
        .unwrap_or(standing);
    let prices = node.get("prices").map(|prices| pricing(reader, prices));

    let mut provider = built_in.or_else(|| Some(Provider::new(name, api?, url.clone()?)))?;
    (provider.api, provider.url, provider.key) = (api?, url?, key);
    provider.prices = prices.unwrap_or(Some(provider.prices))?;
    provider.key_header = node.get("key_header").and_then(|name| header_name(reader, name));
    if let Some(node) = node.get("headers") {
        headers(reader, node, &mut provider);
    }
    let mut switch = |key| node.get(key).and_then(|value| reader.boolean(value));
    provider.stream = switch("stream").unwrap_or(provider.stream);
    provider.small_model = switch("small_model").unwrap_or(provider.small_model);
    provider.strict = switch("strict").or(provider.strict);
    provider.output_cap =
        node.get("output_cap").and_then(|member| words(reader, member)).or(provider.output_cap);
    provider.context_window = node.get("context_window").and_then(|size| window(reader, size));
    for (member, value) in node.get("options").map_or(&[][..], |options| reader.map(options)) {
        if provider.reserves(member.name()) {
            reader.report(
                member.problem(format!(
                    "{} is set by Remit, not by `options`",
                    quoted(member.name())
                )),
            );
        }
        provider.options.insert(member.name().into(), value.to_json());
    }
    Some(provider)
}

fn window(reader: &mut Reader, node: &Node) -> Option<u64> {
    let tokens = reader.count(node)?;
    let problem = || node.problem("`context_window` counts tokens, and must be at least 256");
    reader.keep((tokens >= 256).then_some(tokens.into()).ok_or_else(problem))
}

/// Refuses a model that cannot call tools at its provider, as every assistant must.
pub(super) fn check_tools(
    provider: &Provider,
    model: &str,
    problem: impl Fn(String) -> Problem,
) -> Result<(), Problem> {
    provider.check_tools(model).map_err(|error| {
        let help = format!("give the provider `{}` `api: openai-responses`", provider.name);
        problem(error.to_string()).help(help)
    })
}

/// A problem that does not show its line, which may hold a key.
fn hidden(node: &Node, message: impl ToString) -> Problem {
    node.problem(message.to_string()).without_excerpt()
}

fn header_name(reader: &mut Reader, node: &Node) -> Option<Header> {
    reader.keep(node.name().parse().map_err(|error| hidden(node, error)))
}

fn headers(reader: &mut Reader, node: &Node, provider: &mut Provider) {
    if !node.is_map() && !node.is_null() {
        reader.report(hidden(node, "`headers` is a map from each header's name to its value"));
    }
    for (name, value) in node.entries() {
        let Some(header) = header_name(reader, name) else { continue };
        if provider.header_of_key().as_ref() == Some(&header) {
            let problem = hidden(name, "this header already carries the provider's `key`");
            reader.report(problem.help("leave it out, or write `key: none`"));
        } else if matches!(value.kind(), Kind::List(_) | Kind::Map(_)) {
            reader.report(hidden(value, "a header's value must be text"));
        } else if let Err(error) = provider.headers.add(header, value.as_text().unwrap_or("")) {
            reader.report(hidden(name, error));
        }
        provider.header_variables.extend(variables::names(value.written()));
    }
}

fn endpoint(reader: &mut Reader, node: &Node) -> Option<remitrun_models::Endpoint> {
    let path = node.name().split('?').next().unwrap_or_default().trim_end_matches('/');
    if let Some(route) = ["/chat/completions", "/messages", "/responses"]
        .iter()
        .find(|route| path.ends_with(**route))
    {
        reader.report(
            node.problem("a provider's `url` ends at the version")
                .help(format!("leave out `{route}`")),
        );
    }
    reader.from_text(node)
}

/// Reads `key`, laid over what a built-in provider names. Nothing of it is repeated: it may be the key itself.
fn credential(reader: &mut Reader, node: &Node, mut key: Key, root: &Path) -> Option<Key> {
    if node.as_text() == Some("none") {
        return Some(Key::default());
    }
    if node.entries().is_empty() {
        let help = "write `none`, `{ env: VARIABLE }` or `{ secret: \"file:PATH\" }`";
        reader.report(
            hidden(node, "`key` says where the key is kept, and never holds it").help(help),
        );
        return None;
    }
    reader.keys(node, &["env", "secret", "ttl"]);
    if let Some(env) = node.get("env") {
        let name = env.as_text().filter(|name| is_variable_name(name)).map(str::to_owned);
        let problem = || {
            hidden(env, "`env` takes the name of a variable")
                .help("write it bare, as in `env: MY_API_KEY`")
        };
        key.env = Some(reader.keep(name.ok_or_else(problem))?);
    }
    if let Some(secret) = node.get("secret") {
        let parsed = Secret::parse(secret.name(), root).map_err(|error| hidden(secret, error));
        key.secret = Some(reader.keep(parsed)?);
    }
    key.ttl = node.get("ttl").and_then(|ttl| reader.duration(ttl)).unwrap_or(key.ttl);
    if key.is_none() && node.entries().iter().all(|(name, _)| name.name() == "ttl") {
        reader.report(node.problem("`key` needs `env` or `secret`"));
    }
    Some(key)
}

fn pricing(reader: &mut Reader, node: &Node) -> Option<Pricing> {
    if !node.is_map() {
        let free = (node.as_text() == Some("free")).then_some(Pricing::Free);
        return reader.keep(
            free.ok_or_else(|| node.expected("`free`, or a map from each model to its prices")),
        );
    }
    let models = node
        .entries()
        .iter()
        .map(|(model, node)| Some((model.name().to_owned(), rates(reader, node)?)));
    models.collect::<Vec<_>>().into_iter().collect::<Option<_>>().map(Pricing::Given)
}

fn rates(reader: &mut Reader, node: &Node) -> Option<Rates> {
    reader.keys(node, &["input", "output", "cache_read", "cache_write"]).then_some(())?;
    let [input, output] = ["input", "output"]
        .map(|key| reader.required(node, key).and_then(|rate| reader.from_text(rate)));
    let [read, write] = ["cache_read", "cache_write"]
        .map(|key| node.get(key).and_then(|rate| reader.from_text(rate)));
    let mut rates = Rates::new(input?, output?);
    (rates.cache_read, rates.cache_write) = (read, write);
    Some(rates)
}
