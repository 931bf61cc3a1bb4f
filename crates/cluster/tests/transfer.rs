//! Matrices on their way between layouts.

use backsolve_cluster::transport::Threads;
use backsolve_cluster::{Coding, Deal, Frame, Grid, Hosts, Job, Layout, Network, Spread, Transfer};
use backsolve_core::{Mat, Team};
use backsolve_dense::{Engine, Part, Scales};
use std::sync::Arc;

const N: usize = 41;

fn entry(i: usize, j: usize) -> f64 {
    (100 * i + j) as f64
}

fn cyclic(order: usize, (rows, cols): (usize, usize), block: usize) -> Layout {
    Layout::block_cyclic(order, Grid { rows, cols }, block, &vec![1.0; rows * cols])
}

/// Calls `check(engine, source, its entries, target, its entries)` for each pair of some frames on six ranks.
fn for_each_pair(check: impl Fn(Engine<'_>, &Arc<Frame>, &Mat<f64>, &Frame, &mut Mat<f64>) + Sync) {
    let engine = Engine { tiny_blocks: Some(5), ..Engine::default() };
    Threads::run(6, |rank| {
        let network = Arc::new(Network::new(Box::new(rank)).with_pieces_of(200));
        let frame = |layout| Frame::new(network.clone(), layout);
        let shifted =
            Layout { rows: Deal::cyclic(N + 2, 4, 3).rotated(1).part(2..N + 2), cols: Deal::cyclic(N, 9, 2) };
        let frames = [
            frame(cyclic(N, (1, 6), 1)),
            frame(cyclic(N, (2, 3), 3)).transposed(),
            frame(shifted),
            frame(Layout::of_rows(&[7, 0, 20, 1, 13, 0])),
        ]
        .map(Arc::new);
        for (source, target) in
            frames.iter().flat_map(|source| frames.iter().map(move |target| (source, target)))
        {
            let (rows, cols) = (source.own_rows(), source.own_cols());
            let from = Mat::from_fn(rows.len(), cols.len(), |i, j| entry(rows[i], cols[j])).unwrap();
            let mut to = Mat::from_fn(target.own_rows().len(), target.own_cols().len(), |_, _| -1.0).unwrap();
            check(engine, source, &from, target, &mut to);
        }
    });
}

fn assert_entries(frame: &Frame, local: &Mat<f64>, want: impl Fn(usize, usize) -> f64) {
    local.view().for_each(|i, j, got| assert_eq!(got, want(frame.own_rows()[i], frame.own_cols()[j])));
}

#[test]
fn a_triangle_leaves_the_rest_alone() {
    for_each_pair(|engine, source, from, target, to| {
        let transfer =
            Transfer { source, target, part: Part::Lower, coding: Coding::Packed, destinations: None };
        transfer.copy(engine, to.view_mut(), from.view()).unwrap();
        assert_entries(target, to, |i, j| if i >= j { entry(i, j) } else { -1.0 });
    });
}

#[test]
fn rows_reach_their_destinations() {
    let destinations: Vec<_> = (0..N).map(|i| (i + 10) % N).collect();
    for_each_pair(|engine, source, from, target, to| {
        let destinations = Some(&destinations[..]);
        let transfer = Transfer { source, target, part: Part::Whole, coding: Coding::Plain, destinations };
        transfer.copy(engine, to.view_mut(), from.view()).unwrap();
        assert_entries(target, to, |i, j| entry((i + N - 10) % N, j));
    });
}

#[test]
fn a_copy_is_scaled_on_its_way() {
    let scales: Vec<_> = (0..N).map(|i| f64::from(1 << (i % 3))).collect();
    for_each_pair(|engine, source, from, target, to| {
        if source.layout() != target.layout() {
            let both = Scales { rows: &scales, cols: &scales };
            Spread::new(source, from.view()).copy_to(engine, both, target, to.view_mut()).unwrap();
            assert_entries(target, to, |i, j| entry(i, j) * scales[i] * scales[j]);
        }
    });
}

#[test]
fn narrow_blocks_are_dealt_again_only_where_links_are_fast() {
    let block_on = |link_rate: Option<f64>| {
        let hosts = Hosts {
            is_one: link_rate.is_none(),
            team: Team::ALONE,
            neighbours: 1,
            piece_bytes: 1,
            link_rate,
        };
        let job = Job { given: &cyclic(8000, (1, 4), 8), part: Part::Whole, hosts: &hosts };
        job.better_layout::<f64>().map(|layout| layout.block())
    };
    assert_eq!([None, Some(1e10), Some(1e7)].map(block_on), [Some(192), Some(128), None]);
}
