//! NAS CG against its published values.

use backsolve_core::Team;
use backsolve_dense::Engine;
use backsolve_sparse::Symmetry;
use backsolve_sparse::nas::CLASSES;

#[test]
fn class_s_has_the_reference_matrix() {
    let a = CLASSES[0].rows(Team::new(3), 0..1400).unwrap();
    assert_eq!((a.rows(), a.nonzeros(), a.symmetry(Team::ALONE)), (1400, 78_148, Symmetry::Exact));
    assert!((a.at(0, 0) + 8.82740553124274).abs() < 1e-13);
    assert!((a.values().iter().sum::<f64>() + 4796.559321013).abs() < 1e-8);
}

#[test]
fn small_classes_verify_in_either_storage() {
    for (class, tiny_blocks, zeta, storage) in
        [(0, None, 8.5971775078648, "tiles"), (1, Some(2000), 10.362595087124, "triangle")]
    {
        let run =
            CLASSES[class].run(Engine { team: Team::new(2), tiny_blocks, ..Engine::default() }).unwrap();
        assert!(run.verified && (run.zeta - zeta).abs() < 1e-11 && run.residual < 1e-13, "{run:?}");
        assert_eq!(run.storage, storage);
    }
}
