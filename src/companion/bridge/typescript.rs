//! Keeps `protocol.ts` equal to the Rust types. `UPDATE_PROTOCOL=1 cargo test protocol_ts` writes it anew.

use std::collections::BTreeMap;

use ts_rs::{Config, TS, TypeVisitor};

use super::protocol::{Batch, Push, Response};

struct Declarations(Config, BTreeMap<String, String>);

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_some() && self.1.insert(T::ident(&self.0), T::decl(&self.0)).is_none() {
            T::visit_dependencies(self);
        }
    }
}

#[test]
fn protocol_ts_is_current() {
    let mut declarations = Declarations(Config::new().with_large_int("number"), BTreeMap::new());
    declarations.visit::<Batch>();
    declarations.visit::<Push>();
    declarations.visit::<Response>();
    declarations.visit::<crate::api::socket::protocol::Refusal>();
    let mut generated = "// Generated from src/bridge/protocol.rs. Do not edit.\n".to_owned();
    for declaration in declarations.1.values() {
        let code = declaration.lines().map(str::trim).filter(|line| !line.starts_with(['/', '*']));
        generated += &format!("\nexport {}\n", code.collect::<Vec<_>>().join(" ").replace(" | { \"", "\n  | { \""));
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/plugin/hooks/protocol.ts");
    if std::env::var_os("UPDATE_PROTOCOL").is_some() {
        std::fs::write(path, &generated).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == generated, "run `UPDATE_PROTOCOL=1 cargo test protocol_ts`");
}
