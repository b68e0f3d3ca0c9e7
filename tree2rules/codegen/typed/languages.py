"""The record of each statically typed language."""

from tree2rules.codegen.quoting import c_literal, clear_number, go_text, utf16_text
from tree2rules.codegen.typed.language import Language, Shape, camel_case, pascal_case, snake_case, upper_case


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_JAVA_TYPES: dict[Shape, str] = {
    "text": "String",
    "number": "Double",
    "whole": "Long",
    "boolean": "Boolean",
    "date": "LocalDate",
}
JAVA = Language(
    name="java",
    indent="    ",
    text_literal=utf16_text,
    # Before JDK 18, javac reads a file in the machine's own encoding.
    is_ascii=True,
    nan="Double.NaN",
    infinity="Double.POSITIVE_INFINITY",
    is_nan="Double.isNaN({})",
    null="null",
    no_list="{0} = null",
    field_case=camel_case,
    public_case=camel_case,
    constant_case=upper_case,
    set_case=pascal_case,
    helper_case=camel_case,
    reserved=_words(
        """abstract assert boolean break byte case catch char class const continue default do double else enum extends
        false final finally float for goto if implements import instanceof int interface long native new null package
        private protected public return short static strictfp super switch synchronized this throw throws transient true
        try void volatile while"""
    ),
    text_type="String",
    boolean_type="boolean",
    list_types=("List<String>", "List<Double>"),
    outcome_types=("TextOutcome", "NumberOutcome"),
    input_types=_JAVA_TYPES | {"number": "double"},
    result_types=_JAVA_TYPES,
    result_list=lambda shape: f"List<{_JAVA_TYPES[shape]}>",
    plain_shapes=frozenset({"number"}),
    each="each({items}, item -> {name}(item))",
    operations={
        **{name: f"Math.{name}({{}})" for name in ("abs", "floor", "ceil")},
        **{name: f"Math.{name}({{}}, {{}})" for name in ("min", "max")},
        "same text": "{}.equals({})",
        "starts with": "{}.startsWith({})",
        "contains": "{}.contains({})",
        "count": "(double) {}.size()",
    },
    signature="private static {type} {name}({parameters})",
    parameters=("Input in", "Facts f", "Result out"),
    rule_parameter="String rule",
    shares_type="double[]",
    no_shares="null",
    shares="return new double[] {{{}}}",
    outcome="new {type}({value}, {rule})",
    empty_list="{0} = new ArrayList<>()",
    among="{set}.VALUES.contains({subject})",
    # A class has room for 65,535 constants.
    functions_per_class=40,
)

_CSHARP_ITEMS: dict[Shape, str] = {
    "text": "string",
    "number": "double",
    "whole": "long",
    "boolean": "bool",
    "date": "DateTime",
}
_CSHARP_TYPES: dict[Shape, str] = {shape: f"{item}?" for shape, item in _CSHARP_ITEMS.items()} | {"text": "string"}
CSHARP = Language(
    name="csharp",
    indent="    ",
    text_literal=utf16_text,
    number_literal=clear_number,
    nan="double.NaN",
    infinity="double.PositiveInfinity",
    is_nan="double.IsNaN({})",
    null="null",
    no_list="{0} = null",
    field_case=pascal_case,
    public_case=pascal_case,
    helper_case=pascal_case,
    constant_case=pascal_case,
    set_case=pascal_case,
    reserved=_words("Input Result Facts Equals Finalize GetHashCode GetType MemberwiseClone ReferenceEquals ToString"),
    text_type="string",
    boolean_type="bool",
    list_types=("List<string>", "List<double>"),
    outcome_types=("Outcome<string>", "Outcome<double>"),
    input_types=_CSHARP_TYPES,
    result_types=_CSHARP_TYPES,
    result_list=lambda shape: f"List<{_CSHARP_ITEMS[shape]}>",
    each="{items}?.ConvertAll(item => {name}(item).Value)",
    operations={
        "abs": "Math.Abs({})",
        "floor": "Math.Floor({})",
        "ceil": "Math.Ceiling({})",
        "min": "Math.Min({}, {})",
        "max": "Math.Max({}, {})",
        "same text": "{} == {}",
        "other text": "{} != {}",
        "starts with": "{}.StartsWith({}, StringComparison.Ordinal)",
        "contains": "{}.Contains({})",
        "has text": "{}.Contains({})",
        "has number": "{}.Contains({})",
        "count": "(double){}.Count",
    },
    signature="private static {type} {name}({parameters})",
    parameters=("Input input", "Facts f", "Result result"),
    arguments=("input", "f", "result"),
    rule_parameter="string rule",
    shares_type="double[]",
    no_shares="null",
    shares="return new double[] {{ {} }}",
    outcome="new {type}({value}, {rule})",
    empty_list="{0} = new {1}()",
    among="{set}.Contains({subject})",
    opening="\n{",
    otherwise="}\nelse\n{",
)

_GO_ITEMS: dict[Shape, str] = {
    "text": "string",
    "number": "float64",
    "whole": "int64",
    "boolean": "bool",
    "date": "time.Time",
}
_GO_TYPES: dict[Shape, str] = {shape: f"*{item}" for shape, item in _GO_ITEMS.items()} | {"text": "string"}
GO = Language(
    name="go",
    indent="\t",
    text_literal=go_text,
    nan="math.NaN()",
    infinity="math.Inf(1)",
    is_nan="math.IsNaN({})",
    null='""',
    no_list="{0} = nil",
    field_case=pascal_case,
    public_case=pascal_case,
    helper_case=camel_case,
    constant_case=camel_case,
    set_case=camel_case,
    reserved=frozenset(),
    reference="&{}",
    text_type="string",
    number_type="float64",
    boolean_type="bool",
    list_types=("[]string", "[]float64"),
    outcome_types=("textOutcome", "numberOutcome"),
    input_types=_GO_TYPES,
    result_types=_GO_TYPES,
    result_list=lambda shape: f"[]{_GO_ITEMS[shape]}",
    plain_shapes=frozenset({"text"}),
    each="each({items}, {name})",
    operations={
        **{name: f"math.{name.capitalize()}({{}})" for name in ("abs", "floor", "ceil")},
        "unfused": "float64({})",
        "same text": "{} == {}",
        "other text": "{} != {}",
        "starts with": "strings.HasPrefix({}, {})",
        "contains": "strings.Contains({}, {})",
        "has text": "has({}, {})",
        "has number": "has({}, {})",
        "count": "float64(len({}))",
        "give text": "{}",
    },
    fuses=True,
    signature="func {name}({parameters}) {type}",
    void="",
    parameters=("in *Input", "f *facts", "out *Result"),
    rule_parameter="rule string",
    shares_type="[]float64",
    no_shares="nil",
    shares="return []float64{{{}}}",
    outcome="{type}{{{value}, {rule}}}",
    empty_list="{0} = {1}{{}}",
    among="{set}[{subject}]",
    condition="if {}",
    end="",
)

_C_TYPES: dict[Shape, str] = {
    "text": "const char *",
    "number": "double",
    "whole": "double",
    "boolean": "int",
    "date": "double",
}
C = Language(
    name="c",
    indent="    ",
    text_literal=c_literal,
    nan="NAN",
    infinity="INFINITY",
    is_nan="isnan({})",
    null="NULL",
    no_list="{0}.count = -1",
    field_case=snake_case,
    public_case=snake_case,
    helper_case=snake_case,
    constant_case=upper_case,
    set_case=snake_case,
    # With those of C++, which may include the file, and the macros that compilers and standard headers define.
    reserved=_words(
        """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
        compl complex concept const const_cast consteval constexpr constinit continue co_await co_return co_yield
        decltype default delete do double dynamic_cast else enum errno explicit export extern false float for friend
        goto i386 if imaginary inline int linux long math_errhandling mutable namespace new noexcept noreturn not not_eq
        nullptr operator or or_eq private protected public register reinterpret_cast requires restrict return short
        signed sizeof static static_assert static_cast stderr stdin stdout struct switch template this thread_local
        throw true try typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void volatile
        wchar_t while xor xor_eq"""
    ),
    has_namespaces=False,
    arrow="->",
    reference="&{}",
    text_type="const char *",
    boolean_type="int",
    list_types=("struct {prefix}_texts", "struct {prefix}_numbers"),
    outcome_types=("struct {prefix}_text_outcome", "struct {prefix}_number_outcome"),
    input_types=_C_TYPES,
    result_types=_C_TYPES,
    result_list=lambda shape: f"struct {{prefix}}_{'texts' if shape == 'text' else 'numbers'}",
    plain_shapes=frozenset({"number", "date"}),
    each="{items}",
    operations={
        "abs": "fabs({})",
        "floor": "floor({})",
        "ceil": "ceil({})",
        "same text": "strcmp({}, {}) == 0",
        "other text": "strcmp({}, {}) != 0",
        "contains": "strstr({}, {}) != NULL",
        "count": "(double){}.count",
        "give whole": "{} + 0.0",
        "give number": "{} + 0.0",
        "give date": "{}",
        "give boolean": "(int){}",
    },
    fuses=True,
    signature="static inline {type} {name}({parameters})",
    parameters=("const struct {prefix}_input *in", "struct {prefix}_facts *f", "struct {prefix}_result *out"),
    rule_parameter="const char *rule",
    shares_type="const double *",
    no_shares="NULL",
    shares="static const double shares[] = {{{}}};\nreturn shares",
    outcome="({type}){{{value}, {rule}}}",
    empty_list="{0}.count = 0",
    among="{set}({subject})",
)

LANGUAGES = {language.name: language for language in (JAVA, CSHARP, GO, C)}
