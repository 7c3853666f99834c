//! The model's arguments, and the ones that the host binds.

use serde_json::Value;

use super::{Checked, Rejection, Situation};
use crate::json::{MAX_DEPTH, depth, equal};
use crate::{Code, Path, Tool, Yields, rule_tools};

impl Situation<'_> {
    pub(super) fn bound_value(&self, path: &Path) -> Option<&Value> {
        path.first_in(&[("actor", &self.actor), ("input", &self.input)])
    }

    /// Lays the bound values over the arguments.
    pub(super) fn bind_arguments(&self, tool: &Tool, arguments: &mut Value) {
        tool.parameters.drop_null_options(arguments);
        let bound =
            tool.bind.iter().filter_map(|(name, path)| Some((name, self.bound_value(path)?)));
        if let Some(members) = arguments.as_object_mut() {
            members.extend(bound.map(|(name, value)| (name.clone(), value.clone())));
        }
    }

    pub(super) fn check_arguments(&self, tool: &Tool, given: &Value) -> Checked {
        let mut arguments = given.clone();
        let Some(members) = arguments.as_object_mut().filter(|_| depth(given) <= MAX_DEPTH) else {
            return Err(bad("The arguments must be one whole JSON object. Call the tool again."));
        };
        if members.contains_key("actor")
            && !tool.parameters.declares("actor")
            && !tool.bind.contains_key("actor")
        {
            return Err(bad("The actor is never an argument. Leave out `actor`."));
        }
        for (name, path) in &tool.bind {
            let given = members.shift_remove(name).filter(|given| !given.is_null());
            if given.is_some_and(|given| {
                !self.is_unstated(path)
                    && !self.bound_value(path).is_some_and(|bound| equal(bound, &given))
            }) {
                return Err(bad(format!("The application supplies `{name}`. Leave it out.")));
            }
        }
        tool.parameters.drop_null_options(&mut arguments);
        let checked = match tool.yields {
            Yields::Rules => {
                rule_tools::validate(self.contract, tool, arguments).map_err(|it| it.to_string())
            }
            _ => tool.parameters.check(&arguments),
        };
        checked.map_err(|why| {
            bad(format!("The arguments do not fit: {why}. Correct them and call the tool again."))
        })
    }
}

fn bad(why: impl Into<String>) -> Rejection {
    Rejection::new(Code::BadArguments, why)
}
