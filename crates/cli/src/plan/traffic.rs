//! `backsolve plan product`: what one product would send under each scheme, counted with no network.

use crate::args::PlanProduct;
use crate::bench::synthetic::Synthetic;
use crate::console;
use crate::failure::Failure;
use backsolve::Status;
use backsolve::cluster::{Exchange, Traffic, count_traffic};
use serde_json::{Value, json};
use std::io::Write;

/// The sums over the ranks, and the most of one rank.
const FIGURES: [&str; 4] = ["bytes", "messages", "most_bytes", "most_messages"];

pub fn run(args: &PlanProduct, json: bool) -> Result<(), Failure> {
    let (matrix, ranks) = (Synthetic::new(args.n.get(), &args.sparsity)?, args.ranks as usize);
    let a = matrix.whole()?;
    let (auto, _) = count_traffic(&a, ranks, Exchange::Auto)?;
    let mut schemes = Vec::new();
    for &scheme in Exchange::ALL.iter().filter(|&&scheme| scheme != Exchange::Auto) {
        schemes.push((scheme.name(), figures(&count_traffic(&a, ranks, scheme)?.1)));
    }
    let (n, nonzeros) = (a.rows(), a.nonzeros());
    if json {
        let named = |figures: [u64; 4]| FIGURES.into_iter().zip(figures).collect::<Value>();
        return console::print_json(&json!({
            "status": Status::Solved.name(),
            "method": "product",
            "n": n,
            "nonzeros": nonzeros,
            "ranks": ranks,
            "schemes": schemes.into_iter().map(|(name, figures)| (name, named(figures))).collect::<Value>(),
            "auto": auto.name(),
        }));
    }
    console::print(|out| {
        writeln!(out, "one product of order {n}, {nonzeros} non-zeros, {matrix}, ranks: {ranks}")?;
        writeln!(out, "scheme  {}", FIGURES.map(|name| format!("{:>16}", name.replace('_', " "))).concat())?;
        for (name, figures) in schemes {
            writeln!(out, "{name:<8}{}", figures.map(|figure| format!("{figure:>16}")).concat())?;
        }
        writeln!(out, "auto: {auto}")
    })
}

/// Those that [`FIGURES`] names.
fn figures(ranks: &[Traffic]) -> [u64; 4] {
    ranks.iter().fold([0; 4], |[bytes, messages, most_bytes, most_messages], own| {
        [
            bytes + own.bytes,
            messages + own.messages,
            most_bytes.max(own.bytes),
            most_messages.max(own.messages),
        ]
    })
}
