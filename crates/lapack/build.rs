//! Options for linking the shared library.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // The name has no version, since LAPACK's interface is fixed and our structures carry their sizes.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libbacksolve_lapack.so");
        // The pool's threads would outlive `dlclose`.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
