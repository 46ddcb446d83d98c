"""Passes a NamedTuple to kernels as one address, and lets kernels call each other through addresses.

Numba passes a tuple member by member, and a workspace of 30 arrays takes 200 arguments and long to compile.
A handle is the address of a table that holds the same words, and a kernel loads those that it uses:

    Example(scale=2.0, values=zeros((5, 3)))    ->    | 2.0 | address of the values | 5 | 3 |

An `Interface` adds the addresses of some kernels that take the handle first. Their caller then compiles once
for all implementations, and each of those compiles only if it is used.
"""

import functools
import hashlib
import itertools
import struct
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

from ftree_cli.kernels import forward_method

_WORD = ir.IntType(64)


def handle[Fields](fields: Fields) -> Fields:
    """Kernels and Python read a handle as they would the tuple. Its arrays must be C-contiguous."""
    names, members = fields._fields, [_as_member(each) for each in fields]  # type: ignore[attr-defined]
    kind = _tuple_type(type(fields).__name__, names, tuple(map(_type_of, members)))
    return cast(Fields, _Handle(kind, dict(zip(names, members, strict=True)), members))


class Interface:
    """Methods by name, each with its Numba signature, less the handle that comes first."""

    def __init__(self, name: str, **signatures: Any) -> None:
        self._signatures, self._type = signatures, _Address(name)
        for slot, (method, signature) in enumerate(signatures.items(), 1):
            forward_method(self._type, method, _indirect_call(slot, signature))

    def bind[Fields](self, fields: Fields, *kernels: Any) -> Fields:
        """Compile these methods for `fields`. The caller must not reach one that is left out."""
        own, entries = handle(fields), dict.fromkeys(self._signatures, 0)
        for method in kernels:
            signature = self._signatures[method.__name__]
            arguments = (_type_of(own), *signature.args)
            if arguments not in method.overloads:
                method.compile(signature.return_type(*arguments))
            compiled = method.overloads[arguments]
            entries[method.__name__] = compiled.library.get_pointer_to_function(
                compiled.fndesc.llvm_func_name
            )
        methods = {method.__name__: functools.partial(method, own) for method in kernels}
        return cast(Fields, _Handle(self._type, methods, [own, *entries.values()]))


class _Handle:
    def __init__(self, kind: _Address, attributes: dict[str, Any], members: list[Any]) -> None:
        vars(self).update(attributes)
        self._numba_type_, self._members = kind, members  # the table alone would not keep them alive
        self._table = np.array([word for member in members for word in _words_of(member)], np.int64)
        self._address = self._table.ctypes.data


class _Address(types.Type):
    """The Numba type of a handle."""

    def __init__(self, name: str, fields: dict[str, Any] | None = None) -> None:
        self.fields = fields or {}
        sizes = [1 + getattr(kind, "ndim", 0) for kind in self.fields.values()]
        self.offsets = dict(zip(self.fields, itertools.accumulate([0, *sizes]), strict=False))
        super().__init__(f"{name}{self.fields}")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        """The whole name would make symbols of many kilobytes."""
        return f"Handle{hashlib.sha256(self.name.encode()).hexdigest()[:16]}", ()


register_model(_Address)(models.OpaqueModel)


@functools.cache
def _tuple_type(name: str, names: tuple[str, ...], kinds: tuple[Any, ...]) -> _Address:
    return _Address(name, dict(zip(names, kinds, strict=True)))


def _as_member(value: Any) -> Any:
    return handle(value) if isinstance(value, tuple) else value


def _type_of(member: Any) -> Any:
    if isinstance(member, np.ndarray):
        assert member.flags.c_contiguous
        return _array_type(member.dtype, member.ndim)
    if isinstance(member, np.void):
        return _array_type(member.dtype, 1).dtype
    return member._numba_type_ if isinstance(member, _Handle) else numba.typeof(member)


@functools.cache
def _array_type(dtype: np.dtype[Any], dimensions: int) -> Any:
    return types.Array(numba.from_dtype(dtype), dimensions, "C")


def _words_of(member: Any) -> tuple[int, ...]:
    if isinstance(member, np.ndarray):
        return member.ctypes.data, *member.shape
    if isinstance(member, np.void):
        return (np.frombuffer(member.data, np.uint8).ctypes.data,)
    if isinstance(member, float):
        return struct.unpack("q", struct.pack("d", member))
    return (member._address if isinstance(member, _Handle) else member,)


@unbox(_Address)
def _unbox(_: Any, instance: Any, c: Any) -> Any:
    number = c.pyapi.object_getattr_string(instance, "_address")
    address = c.pyapi.long_as_voidptr(number)
    c.pyapi.decref(number)
    return NativeValue(address)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _Address

    def generic_resolve(self, kind: _Address, name: str) -> Any:
        return kind.fields.get(name)


@lower_getattr_generic(_Address)
def _load_field(context: Any, builder: Any, kind: _Address, table: Any, name: str) -> Any:
    field, offset = kind.fields[name], kind.offsets[name]
    if not isinstance(field, types.Array):
        return _load(builder, table, offset, context.get_value_type(field))
    model, item = context.data_model_manager[field], context.get_data_type(field.dtype)
    item_size = _WORD(context.get_abi_sizeof(item))
    shape = [_load(builder, table, offset + 1 + axis, _WORD) for axis in range(field.ndim)]
    parts = {
        "data": _load(builder, table, offset, item.as_pointer()),
        "itemsize": item_size,
        "nitems": functools.reduce(builder.mul, shape),
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(
            builder, [*itertools.accumulate(shape[:0:-1], builder.mul, initial=item_size)][::-1]
        ),
    }
    array = model.get_value_type()(None)
    for part, value in parts.items():
        array = model.set(builder, array, value, part)
    return array


def _load(builder: Any, table: Any, offset: int, kind: Any) -> Any:
    """A table never changes, and LLVM moves its loads out of loops only if it is told so."""
    place = builder.gep(builder.bitcast(table, _WORD.as_pointer()), [_WORD(offset)])
    value = builder.load(builder.bitcast(place, kind.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _indirect_call(slot: int, signature: Any) -> Any:
    @intrinsic
    def call(_: Any, bound: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, own_signature: Any, values: Any) -> Any:
            (table, packed), convention = values, context.call_conv
            given = zip(cgutils.unpack_tuple(builder, packed), arguments, signature.args, strict=True)
            passed = [_load(builder, table, 0, table.type), *(context.cast(builder, *each) for each in given)]
            kinds = signature.return_type, (bound, *signature.args)
            entry = _load(builder, table, slot, convention.get_function_type(*kinds).as_pointer())
            status, result = convention.call_function(builder, entry, *kinds, passed)
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return result

        return signature.return_type(bound, arguments), emit

    return call
