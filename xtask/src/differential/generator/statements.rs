//! Statements other than loops.
//!
//! In a template, a line `...` is a nested block, and `let X = ` declares a variable of type `X` for the rest of its block.

use super::types::Type;
use super::{Access, Generator, Theme};

#[rustfmt::skip]
const SIMPLE: &[&str] = &[
    "#Q = $Q;", "#Q = $Q;", "#Q = $Q;", "#Q = $Q;", "#I += $I;", "#I ^= $I;", "#J = #J * 31 + $I;", "#P += $P;", "#P -= $P;", "#P *= $P;", "#I >>>= $I;",
    "#P++;", "$A[$x] = $E;", "$A[$x] += $E;", "note($I);", "note($J);", "note($Z);", "note(bits($D));", "if ($Z) #Q = $Q;", "if ($P > $P) #I++;",
    "if ($?) #N = $N;", "$N.next = $N;", "$N.intField += $I;", "$N.shared += $I;", "$N.add($I);", "#V = $V;", "$W[$x] = $V;", "#O = $O;",
    "if ($! && $Z) throw new Thrown($I);", "#I += $H.apply(mood, $I);", "#I += $L.applyAsInt($I, $I);", "#T = $T;", "note($V.equals($V));",
    "#I ^= $H.twice(mood, $I);", "note($H.pass(mood, new @N($I, $J)).digest());", "note($H.pass(mood, $V).digest());",
];

#[rustfmt::skip]
const COMPOUND: &[&str] = &[
    "if ($Z) {\n...\n}",
    "if ($?) {\n...\n}",
    "if ($Z) {\n...\n} else {\n...\n}",
    "if ($Z) {\n#Q = $Q;\n} else {\n#Q = $Q;\n}",
    "switch ($I & 7) {\ncase 0:\n...\ncase 1: case 2:\n...\nbreak;\ncase 4:\n...\nbreak;\ndefault:\n#I += $I;\n}",
    "switch ($? ? $I % 5 * 1000 : 0) {\ncase -2000:\n...\nbreak;\ncase 0:\n...\ncase 3000:\n#Q = $Q;\n}",
    "switch ($T) {\ncase \"Aa\":\n...\nbreak;\ncase \"BB\": case \"\":\n#I += $I;\n}",
    "try {\n...\n} catch (RuntimeException `1) {\ncaught(`1);\n...\n}",
    "try {\n...\n} catch (Thrown | ArithmeticException `1) {\ncaught(`1);\n} finally {\n#Q = $Q;\n}",
    "try {\n...\n} finally {\n...\n}",
    "try {\n...\nif ($Z) throw new Thrown($I);\n#Q = $Q;\n} catch (Thrown `1) {\n#I += `1.code;\n}",
    "synchronized ($N) {\n...\n}",
    "synchronized (new Object()) {\n...\n}",
    "{\nlet N = new Node($I, $J)\n...\nif ($Z) #N = `0;\n`0.intField += $I;\n...\nnote(`0.digest());\n}",
    "{\nlet N = new Node($I, $J)\nsynchronized (`0) {\n...\nif ($?) #N.next = `0;\n`0.add($I);\n}\nnote(`0.digest());\n}",
    "{\nlet N = new Node($I, $J)\nNode `1 = new Node($I, $J).linkTo(`0);\n`0.next = `1;\n...\nif ($?) #N = `1;\n`0.longField ^= $J;\nnote(`1.digest());\n}",
    "{\nNode `1 = $N, `2 = $N;\nint `3 = `1.intField;\n`2.intField = $I;\n...\nnote(`1.intField - `3);\n}",
    "{\n@A `1 = $A, `2 = $A;\nint `3 = $x;\n@E `4 = `1[`3];\n`2[$x] = $E;\n#E = (@E) (`1[`3] - `4);\n}",
    "{\n@P[] `1 = {$P, $P, $P};\n...\n`1[$Z ? 1 : 2] += $P;\nif ($?) #O = `1;\n#P = (@P) (`1[0] + `1[1] - `1[2]);\n}",
    "{\nlong[] `1 = new long[$! ? -1 : 4];\n`1[$I & 3] = $J;\n...\nnote(`1[1] + `1[$I & 3]);\n}",
    "{\nlet X = $X\n...\n`0++;\nif ($?) #O = `0;\n#P += `0;\n}",
    "{\nlet X = $X\n...\nif ($Z) `0 = $P;\n#P += `0;\n}",
    "{\nlet V = $V\n...\n#V = $V;\nnote(`0.digest());\n}",
    "{\nlet V = $V\nfor (int `1 = $I & 3; `1 >= 0; `1--) {\n`0 = $V;\nif ($?) #O = `0;\n}\n#V = `0;\n}",
    "{\nlet N = new Node($I, $J)\nfor (int `1 = 0; `1 < 3; `1++) {\n`0.longField += $J;\nif ($Z) `0 = new Node($I, `0.longField);\nif ($? && $Z) #N = `0;\n}\nnote(`0.digest());\n}",
    "{\nNode `1 = new Node($I, $J), `2 = $Z ? `1 : new Node($I, $J);\n`2.intField += $I;\n...\nif ($?) #N = `2;\nnote(`1 == `2);\nnote(`1.digest() - `2.digest());\n}",
    "{\nNode `1 = new Node($I, $J);\ntry {\n`1.charField = $C;\n...\nif ($?) #N = `1;\n`1.byteField = $B;\n...\n} catch (RuntimeException `2) {\n`1.doubleField = $D;\n}\nnote(`1.digest());\n}",
    "{\nObject[] `1 = $! ? new String[2] : new Object[2];\n`1[$I & 1] = $O;\nnote(digestOf(`1[0]));\n}",
];

/// Each takes time in proportion to the arrays' length.
#[rustfmt::skip]
const BULK: &[&str] = &[
    "System.arraycopy($A, $I & 3, $A, $I & 3, $n - ($! ? 1 : 3 + ($I & 3)));",
    "System.arraycopy($W, $I & 3, $W, $I & 3, $n - 3);",
    "Arrays.fill($A, $I & 3, $n - ($! ? -1 : $I & 3), $E);",
    "note(Arrays.hashCode($A));",
    "note(Arrays.mismatch($A, $A));",
    "note(Arrays.equals($A, 1, $n, $A, 1, $n));",
    "note(Arrays.compare($A, $A));",
    "Arrays.fill($A, $E);",
    "Arrays.sort($A, $I & 3, Math.min($n, 60));",
    "{\n@A `1 = $A, `2 = $A;\nint `3 = $n / 3 + ($! ? 1 : 0);\nfor (int `4 = 0; `4 < 3; `4++) for (int `5 = 0; `5 < `3; `5++) `1[`4 * `3 + `5] += `2[`5] * `2[`4];\n}",
    "{\n@A `1 = $A;\nfor (int `2 = $I & 3, `3 = $n - 1; `2 < `3; `2++, `3--) { @E `4 = `1[`2]; `1[`2] = `1[`3]; `1[`3] = `4; }\n}",
    "{\n@A `1 = $A, `2 = $A;\nfor (int `3 = $I & 3, `4 = $I & 7; `3 < $n - 7; ) `1[`3++] = `2[`4++];\n}",
    "for (@E `1 : $A) #P += `1;",
    "#A = $A.clone();",
    "#A = Arrays.copyOfRange($A, 2, $n + 2);",
];

/// Calls of what the compiler may replace by an instruction or by a function of its own.
#[rustfmt::skip]
const LIBRARY: &[&str] = &[
    "note(checksum(new java.util.zip.CRC32(), bytes($J, $I), $I & 7));",
    "note(checksum(new java.util.zip.CRC32C(), bytes($J, $I), $I & 7));",
    "note(checksum(new java.util.zip.Adler32(), bytes($J, $I), $I & 7));",
    "note(hash($I, bytes($J, $I)));",
    "note(cipher($I, bytes($J, $I)));",
    "note(big($J, $I).multiply(big($J, $I)).hashCode());",
    "note(big($J, $I).pow(2).shiftLeft($I & 127).shiftRight($I & 255).hashCode());",
    "note(big($J, $I).modPow(big($J, 1), big($J, $I & 31).abs().setBit($I & 1)).hashCode());",
    "note(big($J, $I).divide(big($J, $I & 31).setBit(0)).hashCode());",
    "{\nvar `1 = java.nio.ByteBuffer.wrap(bytes($J, 200)).order(java.nio.ByteOrder.LITTLE_ENDIAN);\nfor (int `2 = 0, `3 = $I & 15; `2 < 45; `2++) `1.putInt(`2 * 4 + `3, `1.getInt(`2 * 4 + 4) + `2);\nnote(`1.hashCode());\n}",
    "note(Arrays.hashCode(Base64.getDecoder().decode(Base64.getEncoder().encode(bytes($J, $I)))));",
    "note(new String(bytes($J, $I), $? ? StandardCharsets.UTF_8 : StandardCharsets.ISO_8859_1).indexOf($C & 0xff));",
    "note(java.nio.ByteBuffer.wrap(bytes($J, $I | 16)).getLong($! ? $I : $I & 7));",
];
const LIBRARY_COST: usize = 1500;

impl Generator {
    /// Some statements, whose variables end with them.
    pub(super) fn block(&mut self, count: usize) {
        let variables = self.variables.len();
        self.nesting += 1;
        (0..count).for_each(|_| self.statement());
        self.nesting -= 1;
        self.variables.truncate(variables);
    }

    pub(super) fn statement(&mut self) {
        let start = self.source.lines.len();
        let can_nest = self.nesting < 4 && start < self.last_line;
        match self.random.u32(..20) {
            0..6 if can_nest && self.any_loop() => {}
            6..18 if self.theme == Theme::ArrayLoops && self.nesting == 0 && self.any_loop() => {}
            6..11 if can_nest => self.one_of(COMPOUND),
            11 | 17 if self.can_afford(self.length) => {
                self.spend(self.length);
                self.one_of(BULK);
            }
            12 | 13 if self.nesting > 0 => self.jump(),
            14 | 15 => self.any_call(),
            16 if self.turns == 1 => {
                self.spend(LIBRARY_COST);
                self.one_of(LIBRARY);
            }
            _ => self.one_of(SIMPLE),
        }
        self.allow_removal(start, None);
    }

    fn one_of(&mut self, templates: &[&'static str]) {
        let template = self.pick_template(templates).unwrap_or("note($I);");
        self.write_template(template);
    }

    pub(super) fn write_template(&mut self, template: &str) {
        let (subject, variables) = (self.any_type(), self.variables.len());
        let choices = self.choices(subject);
        for line in template.lines() {
            if line == "..." {
                let count = self.random.usize(1..3);
                self.block(count);
            } else if let Some((code, value)) = line.strip_prefix("let ").and_then(|rest| rest.split_once(" = ")) {
                let kind = choices.type_of(code.parse().expect("a type's code is one letter"));
                let (name, value) = (self.fill_with("`0", &choices, 0), self.fill_with(value, &choices, 2));
                self.write(format!("{} {name} = {value};", kind.name()));
                self.introduce(name, kind, Access::Local);
            } else {
                let depth = self.random.u32(1..=self.deepest_expression);
                let line = self.fill_with(line, &choices, depth);
                self.write(line);
            }
        }
        self.variables.truncate(variables);
    }

    /// Its condition keeps `javac` from finding what follows unreachable.
    fn jump(&mut self) {
        let jump = match (self.random.choice(&self.labels).cloned(), self.random.u32(..5)) {
            (Some(label), 0 | 1) => format!("continue {label}"),
            (Some(label), 2 | 3) => format!("break {label}"),
            _ => format!("return {}", self.expression(self.result, 1)),
        };
        let template = self.pick(&["($? && $Z)", "(($I & 15) == 5)", "($! && $Z)"]);
        let condition = self.fill(template, self.result, 1);
        self.write(format!("if {condition} {jump};"));
    }

    fn any_call(&mut self) {
        let callable: Vec<_> = (0..self.methods.len()).filter(|&method| self.can_call(method)).collect();
        let Some(method) = self.random.choice(callable) else { return self.one_of(SIMPLE) };
        let (place, call) = (self.place(self.methods[method].result, 1), self.call(method, "3", 1));
        self.write(format!("{place} = {call};"));
    }

    /// Declares a variable that holds what `value` gives.
    pub(super) fn local(&mut self, kind: Type, value: &str, access: Access) -> String {
        let (start, name) = (self.source.lines.len(), self.declare(kind, access));
        self.write(format!("{} {name} = {value};", kind.name()));
        self.allow_removal(start, Some(name.clone()));
        name
    }

    pub(super) fn note(&mut self, kind: Type, value: &str) {
        self.spend(8);
        self.write(format!("note({});", kind.digest(value)));
        self.allow_removal(self.source.lines.len() - 1, None);
    }
}
