//! Turns what a task reports into the events that its followers get.

use std::sync::Mutex;

use repro_compare::plan::Event;
use repro_toolchain::Amount;
use serde_json::json;
use tokio::sync::mpsc::UnboundedSender;

use crate::lock;
use crate::task::json;

pub struct News {
    /// Each is JSON, after the event's name if that is not the usual one for the job's kind.
    sender: UnboundedSender<String>,
    /// Progress can come a hundred times in a second, and is passed on when this changes.
    gist: Mutex<String>,
}

impl News {
    pub fn new(sender: UnboundedSender<String>) -> Self {
        let gist = Mutex::default();
        Self { sender, gist }
    }

    pub fn tell(&self, event: Event) {
        let is_news =
            |gist: String| std::mem::replace(&mut *lock(&self.gist), gist.clone()) != gist;
        let data = match event {
            Event::Cell(outcome) => json(outcome),
            Event::Probe(probe) => json(probe),
            Event::Reducing(progress) if is_news(progress.lines.to_string()) => json(&progress),
            Event::Building(commit, progress) => {
                let percent = match progress.amount {
                    Amount::Unknown => None,
                    Amount::Bytes { done, total } | Amount::Steps { done, total } => {
                        (done * 100).checked_div(total)
                    }
                };
                if !is_news(format!(
                    "{commit} {} {:?}",
                    progress.phase,
                    percent.map(|it| it / 10)
                )) {
                    return;
                }
                format!(
                    "build{}",
                    json!({"commit": commit, "phase": progress.phase, "percent": percent})
                )
            }
            _ => return,
        };
        let _ = self.sender.send(data);
    }
}
