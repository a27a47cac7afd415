//! The tools of a conversation: listing them, and calling them by the names that the model was given.

use std::collections::HashMap;
use std::rc::Rc;

use futures_util::future::{join, join_all};
use indexmap::{IndexMap, IndexSet};

use super::request::Kind;
use super::{Conversation, all, numbered};
use crate::agent::plan::Tool;
use crate::error::{Error, Result};
use crate::runtime::graph::composite::Halt;
use crate::value::schema::Schema;
use crate::value::{Text, Value};
use crate::workers::infer::reply::ActionRequest;
use crate::workers::interaction::external_result::checked;
use crate::workers::interaction::feedback::{
    DEFAULT_RESULT_LIMIT, offered_name, refusal, tool_message,
};
use crate::workers::node_result::result_in;

const TOOL: &str = "INTERACTION.ACT.TOOL";
const MCP: &str = "INTERACTION.ACT.MCP";

#[derive(Default)]
pub struct Toolbox {
    /// Each an `ActionDescriptor`. All steps share the list, so a journal packs it once.
    pub actions: Rc<Vec<Value>>,
    /// By the name that the model knows. Nothing that a model sends can change a route.
    routes: IndexMap<Text, Route>,
}

enum Route {
    Worker { server: Option<Text>, name: Text, is_idempotent: bool },
    Graph { graph: usize, schema: Schema },
}

impl Toolbox {
    /// Whether `request` will reach a tool, rather than be refused.
    pub fn accepts(&self, request: &ActionRequest) -> bool {
        request.mistake.is_none() && self.routes.contains_key(&request.name)
    }

    fn offer(&mut self, name: Text, definition: &Value, route: Route) -> Result<()> {
        let [description, schema] = definition.fields(["description", "inputSchema"])?;
        Rc::make_mut(&mut self.actions).push(
            object! { "name" => &name, "description" =>? description, "inputSchema" => schema },
        );
        self.routes.insert(name, route);
        Ok(())
    }

    fn offer_listed(&mut self, server: Option<&Text>, listed: &Value) -> Result<()> {
        let [name, is_idempotent] = listed.fields(["name", "idempotent"])?;
        let (name, is_idempotent) = (name.to_js_string()?, is_idempotent.is_truthy());
        let offered = server
            .map_or(name.clone(), |it| offered_name(it, &name, |it| self.routes.contains_key(it)));
        self.offer(offered, listed, Route::Worker { server: server.cloned(), name, is_idempotent })
    }
}

impl Conversation {
    /// Asks the Workers, so a schema is written once, on the tool. Registered tools and Graphs come
    /// first, and keep their names.
    pub(super) async fn list_tools(&self) -> Result<Toolbox, Halt> {
        let (mut toolbox, mut names, mut servers) =
            (Toolbox::default(), Vec::new(), IndexSet::new());
        for tool in &self.node.tools {
            match tool {
                Tool::Registered(name) => names.push(Value::from(name)),
                Tool::Mcp { server, .. } => drop(servers.insert(server)),
                Tool::Graph { .. } => {}
            }
        }
        let registered = async {
            let input = object! { "operation" => "discover", "names" => names.clone() };
            if names.is_empty() {
                Ok(array![])
            } else {
                self.list("tools", TOOL, input, "tools").await
            }
        };
        let on_server = async |(server, number)| {
            let input = object! { "operation" => "discover", "server" => server };
            self.list(&numbered("mcp", number), MCP, input, "capabilities").await
        };
        let (registered, on_servers) =
            join(registered, join_all(servers.iter().copied().zip(1..).map(on_server))).await;
        for listed in registered?.items()?.unwrap_or_default().iter() {
            toolbox.offer_listed(None, listed)?;
        }
        for tool in &self.node.tools {
            if let Tool::Graph { graph, name, description, input_schema, compiled_schema } = tool {
                let definition =
                    object! { "description" => description, "inputSchema" => input_schema };
                toolbox.offer(
                    name.clone(),
                    &definition,
                    Route::Graph { graph: *graph, schema: compiled_schema.clone() },
                )?;
            }
        }
        for (server, listed) in servers.into_iter().zip(all(on_servers)?) {
            self.pick(server, &listed)?
                .iter()
                .try_for_each(|it| toolbox.offer_listed(Some(server), it))?;
        }
        Ok(toolbox)
    }

    async fn list(
        &self,
        name: &str,
        node: &'static str,
        input: Value,
        key: &str,
    ) -> Result<Value, Halt> {
        let list = self.call(name, node, input, Kind::Listing).await?.get(key)?;
        let problem = || Error::new(format!("The Worker of {node} did not list its tools"));
        Ok(list.is_array().then_some(list).ok_or_else(problem)?)
    }

    /// Those of a server's tools that the node names.
    fn pick(&self, server: &Text, listed: &Value) -> Result<Vec<Value>> {
        let listed = listed.items()?.unwrap_or_default();
        let name_of = |tool: &Value| tool.get("name").ok()?.as_text();
        let mut wanted = Vec::new();
        for (at, tool) in self.node.tools.iter().enumerate() {
            match tool {
                Tool::Mcp { server: its, name: Some(name) }
                    if its == server
                        && !listed.iter().any(|it| name_of(it).as_ref() == Some(name)) =>
                {
                    let known = listed.iter().filter_map(name_of).collect::<Vec<_>>().join(", ");
                    let problem =
                        format!("the MCP server {server} has no tool {name}; it has: {known}");
                    return Err(self.node.at.child("tools").child(at.to_string()).invalid(problem));
                }
                Tool::Mcp { server: its, name } if its == server => wanted.push(name),
                _ => {}
            }
        }
        let is_wanted =
            |tool: &&Value| wanted.iter().any(|name| name.is_none() || **name == name_of(tool));
        Ok(listed.iter().filter(is_wanted).cloned().collect())
    }

    /// Makes the calls of one reply together, unless `may_run` is false. Gives a message for each.
    pub(super) async fn call_tools(
        &self,
        step: u64,
        requests: &[ActionRequest],
        toolbox: &Toolbox,
        may_run: bool,
    ) -> Result<Vec<Value>, Halt> {
        let mut counts = HashMap::new();
        let call = |request: &ActionRequest| {
            let count = counts.entry(request.name.clone()).or_insert(0);
            *count += 1;
            let (name, request) =
                (format!("{step}:{}", numbered(&request.name, *count)), request.clone());
            async move {
                let refuse = |reason: &str| Ok(refusal(&request.id, &request.name, reason));
                match (&request.mistake, toolbox.routes.get(&request.name)) {
                    _ if !may_run => {
                        refuse("This call was not made: the agent has used all of its steps.")
                    }
                    (_, None) => {
                        let known = toolbox.routes.keys().cloned().collect::<Vec<_>>().join(", ");
                        refuse(&format!(
                            "There is no tool called {}. The tools are: {known}",
                            request.name
                        ))
                    }
                    (Some(mistake), _) => refuse(mistake),
                    (None, Some(route)) => self.call_tool(&name, &request, route).await,
                }
            }
        };
        all(join_all(requests.iter().map(call)).await)
    }

    async fn call_tool(
        &self,
        name: &str,
        request: &ActionRequest,
        route: &Route,
    ) -> Result<Value, Halt> {
        let result = match route {
            Route::Graph { graph, schema } => {
                self.call_graph(name, *graph, schema, &request.arguments).await?
            }
            Route::Worker { server, name: tool, is_idempotent } => {
                let call = Value::from(&ActionRequest { name: tool.clone(), ..request.clone() });
                let (node, operation) =
                    if server.is_some() { (MCP, Some("invoke")) } else { (TOOL, None) };
                let input = object! { "operation" =>? operation, "server" =>? server.as_ref(), "call" => call, "reportMistakes" => true };
                result_in(
                    &self
                        .call(name, node, input, Kind::Tool { is_idempotent: *is_idempotent })
                        .await?,
                )?
            }
        };
        // Whoever answers for a waiting call may give just its value.
        let ids = object! { "callId" => &request.id, "source" => &request.name };
        let as_result = |value: &Value| checked(value.spread(&ids)?);
        let result = as_result(&result).or_else(|_| as_result(&success(result)))?;
        Ok(tool_message(&request.id, &request.name, &result, DEFAULT_RESULT_LIMIT)?)
    }
}

pub fn success(value: Value) -> Value {
    let key = if value.is_string() { "content" } else { "structuredContent" };
    object! { "status" => "success", key => value.defined().cloned().unwrap_or(Value::Null) }
}
