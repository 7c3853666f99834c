//! What runs a tool. Each is set up here, and none is reached.

use std::path::Path;

use remitrun_models::Provider;
use remitrun_referee::Effect;
use remitrun_tools::{Command, Http, McpServer, Sql};

use super::databases::placed;
use super::load::{Named, Resources};
use super::paths::Scope;
use super::values::{span, words};
use crate::files::{Kind, Node, Reader};

/// The keys of a tool that name a back end.
pub(super) const KEYS: [&str; 6] = ["sql", "query", "http", "command", "mcp", "documents"];

/// What runs a tool.
#[derive(Debug)]
pub enum BackEnd {
    /// One fixed statement.
    Sql {
        /// The database's name.
        database: String,
        /// The statement.
        sql: Sql,
    },
    /// A statement that the model writes, in the argument `sql`.
    Query {
        /// The database's name.
        database: String,
    },
    /// One HTTP request.
    Http(Box<Http>),
    /// A program.
    Command(Command),
    /// A tool of an MCP server.
    Mcp {
        /// The server.
        server: McpServer,
        /// The tool's name there.
        tool: String,
    },
    /// A collection of documents.
    Documents {
        /// The collection's name.
        collection: String,
        /// What is done with it.
        action: Action,
    },
    /// The application, through the Rust API or the guard.
    Application,
    /// The referee, which answers the built-in rule tools itself.
    Rules,
}

/// What a `documents` tool does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Finds passages for the argument `query`.
    Search,
    /// Gives the document with the argument `id`.
    Read,
}

impl BackEnd {
    /// Whether a call leaves Remit, so that a test must stand in for it.
    pub fn reaches_outside(&self) -> bool {
        !matches!(
            self,
            Self::Sql { .. } | Self::Query { .. } | Self::Documents { .. } | Self::Rules
        )
    }

    /// The name of the database that it uses.
    pub fn database(&self) -> Option<&str> {
        match self {
            Self::Sql { database, .. } | Self::Query { database } => Some(database),
            _ => None,
        }
    }
}

/// Reads the back end of one tool.
pub(super) struct BackEndReader<'a> {
    pub(super) reader: &'a mut Reader,
    pub(super) resources: &'a Resources,
    pub(super) scope: &'a mut Scope,
    /// Nothing if it is at fault, so that what depends on it is not checked.
    pub(super) effect: Option<Effect>,
}

impl BackEndReader<'_> {
    pub(super) fn read(&mut self, tool: &Node) -> Option<BackEnd> {
        let mut given = tool.entries().iter().filter(|(key, _)| KEYS.contains(&key.name()));
        let (first, second) = (given.next(), given.next());
        if let Some(safe) = tool.key("safe").filter(|_| tool.get("http").is_none()) {
            self.reader.report(safe.problem("`safe` is for `http` tools"));
        }
        let Some((key, node)) = first else { return Some(BackEnd::Application) };
        if let Some((second, _)) = second {
            self.reader.report(second.problem(format!(
                "a tool has one back end, and this one already has `{}`",
                key.name()
            )));
        }
        match key.name() {
            "sql" => self.sql(node),
            "query" => {
                self.reader.keys(node, &["database"]).then_some(())?;
                Some(BackEnd::Query { database: self.database(node)? })
            }
            "http" => self.http(node, tool).map(Box::new).map(BackEnd::Http),
            "command" => {
                command(self.reader, node, &self.resources.root, &self.resources.providers)
                    .map(BackEnd::Command)
            }
            "mcp" => self.mcp(node),
            _ => self.documents(node),
        }
    }

    pub(super) fn is_not_a_write(&self) -> bool {
        self.effect.is_some_and(|effect| effect != Effect::Write)
    }

    fn database(&mut self, node: &Node) -> Option<String> {
        let name = self.reader.required(node, "database")?;
        self.resources
            .databases
            .resolve(self.reader, name, "database")
            .map(|_| name.name().to_owned())
    }

    fn sql(&mut self, node: &Node) -> Option<BackEnd> {
        self.reader.keys(node, &["database", "statement", "must_change"]).then_some(())?;
        let database = self.database(node);
        let must_change =
            node.get("must_change").and_then(|value| self.reader.boolean(value)).unwrap_or(false);
        if let Some(key) = node.key("must_change").filter(|_| must_change && self.is_not_a_write())
        {
            self.reader.report(super::values::only_for_writes(key));
        }
        let statement = self.reader.required(node, "statement")?;
        let sql =
            Sql::new(&self.reader.text(statement)?).map_err(|error| placed(statement, &error));
        let sql = self.reader.keep(sql)?.must_change(must_change && !self.is_not_a_write());
        for parameter in sql.parameters() {
            if let Err(end) = self.scope.arguments.follow(std::slice::from_ref(parameter)) {
                let path = remitrun_referee::Path::member(format!(":{parameter}"));
                self.reader.report(end.problem(
                    statement,
                    &path,
                    "argument, bound value or computed value",
                ));
            }
        }
        Some(BackEnd::Sql { database: database?, sql })
    }

    fn mcp(&mut self, node: &Node) -> Option<BackEnd> {
        self.reader.keys(node, &["server", "tool"]).then_some(())?;
        let server = self.reader.required(node, "server");
        let server = server
            .and_then(|name| self.resources.mcp_servers.resolve(self.reader, name, "MCP server"));
        let tool = self.reader.required(node, "tool").and_then(|tool| words(self.reader, tool));
        Some(BackEnd::Mcp { server: server?.clone(), tool: tool? })
    }

    fn documents(&mut self, node: &Node) -> Option<BackEnd> {
        self.reader.keys(node, &["collection", "action"]).then_some(())?;
        let actions = [("search", Action::Search), ("read", Action::Read)];
        let action = self
            .reader
            .required(node, "action")
            .and_then(|action| self.reader.choice(action, "action", &actions));
        let name = self.reader.required(node, "collection")?;
        self.resources.collections.resolve(self.reader, name, "collection")?;
        Some(BackEnd::Documents { collection: name.name().into(), action: action? })
    }
}

fn headers<'n>(reader: &mut Reader, node: &'n Node) -> Vec<(&'n Node, String)> {
    let mut headers = Vec::new();
    for (name, value) in node.get("headers").map_or(&[][..], |headers| reader.map(headers)) {
        if ["{args.", "{actor.", "{input."].iter().any(|hole| value.written().contains(hole)) {
            reader.report(
                value
                    .problem("an MCP server's header is fixed text, and has no holes")
                    .help("`bind` the value to an argument of each tool"),
            );
        }
        headers.extend(reader.text(value).map(|value| (name, value)));
    }
    headers
}

/// Reads an argv list, or `{ argv, env, timeout }`.
fn command(
    reader: &mut Reader,
    node: &Node,
    root: &Path,
    providers: &Named<Provider>,
) -> Option<Command> {
    let argv = if node.is_map() {
        reader.keys(node, &["argv", "env", "timeout"]);
        reader.required(node, "argv")?
    } else {
        node
    };
    if !matches!(argv.kind(), Kind::List(_)) {
        let problem = argv.problem("a command is a list of the program and its arguments");
        reader.report(problem.help("there is no shell; write it as `[python3, tool.py]`"));
        return None;
    }
    if let Some(word) = argv.items().iter().find(|word| word.written().contains("{args.")) {
        reader.report(
            word.problem("a command is fixed text, and has no holes")
                .help("the arguments come as JSON on standard input"),
        );
    }
    let keys =
        providers.0.values().flatten().flat_map(|provider| {
            provider.key.env.iter().chain(&provider.header_variables).cloned()
        });
    let command = Command::new(reader.texts(argv), root).map_err(|error| placed(argv, &error));
    let command = reader.keep(command)?.hide_env(keys);
    let command = with_env(reader, node, command);
    Some(
        node.get("timeout")
            .and_then(|timeout| span(reader, timeout))
            .into_iter()
            .fold(command, Command::timeout),
    )
}

fn with_env(reader: &mut Reader, node: &Node, command: Command) -> Command {
    let variables = node.get("env").map_or(&[][..], |env| reader.map(env));
    variables.iter().fold(command, |command, (name, value)| {
        command.env(name.name(), &reader.text(value).unwrap_or_default())
    })
}

pub(super) fn mcp_server(
    reader: &mut Reader,
    node: &Node,
    root: &Path,
    providers: &Named<Provider>,
) -> Option<McpServer> {
    match (node.get("command"), node.get("url")) {
        (Some(argv), None) => {
            reader.keys(node, &["command", "env"]);
            let command = command(reader, argv, root, providers)?;
            Some(McpServer::command(with_env(reader, node, command)))
        }
        (None, Some(url)) => {
            reader.keys(node, &["url", "headers"]);
            let headers: Vec<_> = headers(reader, node)
                .into_iter()
                .map(|(name, value)| (name.name().to_owned(), value))
                .collect();
            let server = McpServer::url(&reader.text(url)?, &headers);
            reader.keep(server.map_err(|error| placed(url, &error)))
        }
        _ => {
            reader.keys(node, &["command", "env", "url", "headers"]).then_some(())?;
            reader.keep(Err(node.problem("an MCP server has either a `command` or a `url`")))
        }
    }
}
