//! TRAJECTORY: runs a reasoning strategy, and reports how far it came.

mod chain;
mod injected;
mod search;
mod state;
mod vote;

use std::rc::Rc;

use search::Shape;
use state::{BUDGET_STOP, Trajectory};

use super::Ended;
use super::call::Call;
use super::check::{INPUT, TIMEOUT_RANGE, infer_error, optional};
use super::input::SampleInput;
use crate::error::Result;
use crate::value::Value;

/// The trajectory's own limit on time, which can only shorten the call's.
pub fn timeout(call: &Call, input: &Value) -> Result<Option<i64>> {
    let requested = input.get("constraints")?.get("timeoutMs")?;
    let default = call.setup.defaults(&["constraints", "timeoutMs"])?;
    optional(requested.present().unwrap_or(&default), |it| {
        INPUT.integer(it, "constraints.timeoutMs", TIMEOUT_RANGE)
    })
}

pub async fn run(call: &Rc<Call>, input: &Value) -> Result<Ended> {
    let SampleInput { common, messages, output_format, .. } = SampleInput::read(input)?;
    INPUT.ensure(output_format.is_none(), "TRAJECTORY does not take outputFormat")?;
    let [actions, strategy, objective, constraints] =
        input.fields(["actions", "strategy", "objective", "constraints"])?;
    INPUT.ensure(
        actions.is_undefined(),
        "TRAJECTORY does not execute actions; use runReactFlow at Runtime level",
    )?;
    let [name, options] = INPUT.fields(&strategy, "strategy", ["name", "options"])?;
    let name = INPUT.text(&name, "strategy.name")?;
    optional(&options, |it| INPUT.object(it, "strategy.options"))?;
    optional(&objective, |it| INPUT.unread_string(it, "objective"))?;
    optional(&constraints, |it| INPUT.object(it, "constraints"))?;

    let constraints = call.setup.defaults(&["constraints"])?.spread(&constraints)?;
    let options = call.setup.defaults(&["strategies", &name])?.spread(&options)?;
    let trajectory = Rc::new(Trajectory::new(call, common, messages, objective, &constraints)?);
    let options = Options(options);
    let injected = call.setup.strategy(&name)?;
    let outcome = match name.as_str() {
        _ if injected.is_defined() => {
            let input = input.spread(&object! {
                "generation" => &trajectory.generation,
                "constraints" => constraints,
                "strategy" => strategy.spread(&object! { "options" => options.0 })?,
            })?;
            injected::run(&trajectory, injected, input).await
        }
        "cot" => chain::run(&trajectory, options.count("rounds", 2, 64)?).await,
        "long-cot" => chain::run(&trajectory, options.count("rounds", 4, 64)?).await,
        "tot" => {
            search::tree(&trajectory, options.shape()?, options.count("beamWidth", 2, 16)?).await
        }
        "got" => search::graph(&trajectory, options.shape()?).await,
        "self-consistency" => {
            let attempts = options.count("candidates", 3, 16)?;
            vote::run(&trajectory, attempts, options.is_parallel()?).await
        }
        _ => return Err(infer_error("UNKNOWN_STRATEGY", format!("Unknown strategy: {name}"))),
    };
    conclude(&trajectory, outcome)
}

fn conclude(trajectory: &Trajectory, outcome: Result<Value>) -> Result<Ended> {
    let Err(error) = outcome.and_then(|result| trajectory.complete(result)) else {
        return Ok(Ended::Well(trajectory.output("completed")));
    };
    let budget_stop = error.describe().filter(|error| error.class == BUDGET_STOP);
    if let (Some(stop), None) = (budget_stop, trajectory.call.deadline.abort_reason()) {
        return Ok(Ended::Well(trajectory.output(&stop.message)));
    }
    let failure = trajectory.call.failure(&error);
    if failure.code == INPUT.0 {
        return Err(error);
    }
    Ok(Ended::Midway(trajectory.output(failure.stop_reason()), failure))
}

/// The options of a built-in strategy.
struct Options(Value);

impl Options {
    fn count(&self, name: &str, fallback: usize, max: i64) -> Result<usize> {
        match self.0.get(name)?.present() {
            Some(count) => Ok(INPUT.integer(count, name, 1..=max)? as usize),
            None => Ok(fallback),
        }
    }

    fn shape(&self) -> Result<Shape> {
        let (breadth, depth) = (self.count("breadth", 3, 16)?, self.count("depth", 2, 16)?);
        Ok(Shape { breadth, depth, is_parallel: self.is_parallel()? })
    }

    fn is_parallel(&self) -> Result<bool> {
        INPUT.flag(&self.0.get("parallel")?, "parallel")
    }
}
