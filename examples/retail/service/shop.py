"""The shop's own service. It knows nothing of Remit, and keeps its data in memory.

uvicorn shop:app --port 8642
"""

import ast
import json
import operator
import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Depends, FastAPI, HTTPException
from fastapi.security import APIKeyHeader, HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field

Record = dict[str, Any]
Ids = Annotated[list[str], Field(min_length=1)]

DATA: dict[str, dict[str, Record]] = json.loads(Path(__file__).with_name("shop.json").read_text())


def check_key(key: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer(scheme_name="key"))]) -> None:
    if not secrets.compare_digest(key.credentials.encode(), os.environ["API_AUTH_KEY"].encode()):
        raise HTTPException(401, "The key is wrong.")


def signed_in(user_id: Annotated[str, Depends(APIKeyHeader(name="X-Customer", scheme_name="customer"))]) -> Record:
    return find("users", user_id)


Customer = Annotated[Record, Depends(signed_in)]

app = FastAPI(
    title="Shop",
    servers=[{"url": "http://127.0.0.1:8642"}],
    dependencies=[Depends(check_key), Depends(signed_in)],
    generate_unique_id_function=lambda route: route.name,
)


class Address(BaseModel):
    address1: str
    address2: str
    city: str
    state: str
    country: str
    zip: str


class Cancellation(BaseModel):
    reason: Literal["no longer needed", "ordered by mistake"]


class Payment(BaseModel):
    payment_method_id: str


class Return(Payment):
    item_ids: Ids


class Swap(Return):
    new_item_ids: Ids


class HandOver(BaseModel):
    summary: str


def find(kind: str, key: str) -> Record:
    if key not in DATA[kind]:
        raise HTTPException(404, f"This is not one of the shop's {kind}.")
    return DATA[kind][key]


def own(record: Record, customer: Record) -> Record:
    if record["user_id"] != customer["user_id"]:
        raise HTTPException(404, "This is not the signed-in customer's.")
    return record


def order_in(status: str, order_id: str, customer: Record, payment: Payment | None = None) -> Record:
    order = own(find("orders", order_id), customer)
    if not order["status"].startswith(status):
        raise HTTPException(409, f"The order is {order['status']}.")
    if payment and payment.payment_method_id not in customer["payment_methods"]:
        raise HTTPException(409, "The customer has no such payment method.")
    return order


def swapped(order: Record, swap: Swap) -> list[Record]:
    """The order's items, each of those named replaced by another variant of its product."""
    items = list(order["items"])
    if len(swap.item_ids) != len(swap.new_item_ids):
        raise HTTPException(409, "Each item needs one item to take its place.")
    for old, new in zip(swap.item_ids, swap.new_item_ids, strict=True):
        at = next((at for at, item in enumerate(items) if item["item_id"] == old), None)
        variant = None if at is None else find("products", items[at]["product_id"])["variants"].get(new)
        if at is None or not variant or not variant["available"]:
            raise HTTPException(409, f"The item {old} cannot be replaced by {new}.")
        items[at] = items[at] | {"item_id": new, "price": variant["price"]}
    return items


def id_if(matches: bool, customer: Record) -> str:
    if not matches:
        raise HTTPException(404, "That does not match the signed-in customer.")
    return str(customer["user_id"])


@app.get("/users/by-email", summary="Find the customer's user id from their e-mail address.")
async def find_user_id_by_email(email: str, customer: Customer) -> str:
    return id_if(customer["email"] == email.lower(), customer)


@app.get(
    "/users/by-name",
    summary="Find the customer's user id from their name and postcode, if they cannot give their e-mail address.",
)
async def find_user_id_by_name_zip(first_name: str, last_name: str, zip: str, customer: Customer) -> str:
    name = {"first_name": first_name, "last_name": last_name}
    return id_if((customer["name"], customer["address"]["zip"]) == (name, zip), customer)


@app.get("/users/{user_id}", summary="Look up a customer's profile, with their address, payment methods and order ids.")
async def get_user_details(user_id: str, customer: Customer) -> Record:
    return own(find("users", user_id), customer)


@app.get("/orders/{order_id}", summary="Look up one order. Its id begins with `#W`.")
async def get_order_details(order_id: str, customer: Customer) -> Record:
    return own(find("orders", order_id), customer)


@app.get(
    "/products/{product_id}", summary="List the variants of one product, with their item ids, prices and availability."
)
async def get_product_details(product_id: str) -> Record:
    return find("products", product_id)


@app.get("/products", summary="List the name and the id of every product.")
async def list_all_product_types() -> Record:
    return {product["name"]: product_id for product_id, product in DATA["products"].items()}


OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def value_of(node: ast.expr) -> float:
    if isinstance(node, ast.BinOp):
        return OPERATORS[type(node.op)](value_of(node.left), value_of(node.right))
    return float(ast.literal_eval(node))


@app.get("/calculations", summary="Work out an arithmetic expression.")
async def calculate(expression: str) -> float:
    try:
        return round(value_of(ast.parse(expression.strip(), mode="eval").body), 2)
    except (ArithmeticError, KeyError, RecursionError, SyntaxError, TypeError, ValueError):
        raise HTTPException(422, "Use numbers, brackets, +, -, * and /.") from None


@app.post("/orders/{order_id}/cancellation", summary="Cancel a pending order and refund it.")
async def cancel_pending_order(order_id: str, cancellation: Cancellation, customer: Customer) -> Record:
    order = order_in("pending", order_id, customer)
    order.update(status="cancelled", cancel_reason=cancellation.reason)
    return order


@app.put("/orders/{order_id}/address", summary="Change where a pending order is sent.")
async def modify_pending_order_address(order_id: str, address: Address, customer: Customer) -> Record:
    order = order_in("pending", order_id, customer)
    order["address"] = address.model_dump()
    return order


@app.patch(
    "/orders/{order_id}/items",
    summary="Swap items of a pending order for other variants of the same products. It works once for an order.",
)
async def modify_pending_order_items(order_id: str, swap: Swap, customer: Customer) -> Record:
    order = order_in("pending", order_id, customer, swap)
    order.update(items=swapped(order, swap), status="pending (item modified)")
    return order


@app.put("/orders/{order_id}/payment", summary="Pay a pending order with another of the customer's payment methods.")
async def modify_pending_order_payment(order_id: str, payment: Payment, customer: Customer) -> Record:
    order = order_in("pending", order_id, customer, payment)
    order["payment_history"][0]["payment_method_id"] = payment.payment_method_id
    return order


@app.post("/orders/{order_id}/returns", summary="Ask for the return of items of a delivered order.")
async def return_delivered_order_items(order_id: str, wish: Return, customer: Customer) -> Record:
    order = order_in("delivered", order_id, customer, wish)
    if not set(wish.item_ids) <= {item["item_id"] for item in order["items"]}:
        raise HTTPException(409, "One of these items is not in the order.")
    order.update(status="return requested", return_items=wish.item_ids, refund_to=wish.payment_method_id)
    return order


@app.post(
    "/orders/{order_id}/exchanges",
    summary="Ask for items of a delivered order to be exchanged for other variants of the same products.",
)
async def exchange_delivered_order_items(order_id: str, swap: Swap, customer: Customer) -> Record:
    order = order_in("delivered", order_id, customer, swap)
    order.update(items_after_exchange=swapped(order, swap), status="exchange requested")
    return order


@app.put("/users/{user_id}/address", summary="Change the customer's default address.")
async def modify_user_address(user_id: str, address: Address, customer: Customer) -> Record:
    user = own(find("users", user_id), customer)
    user["address"] = address.model_dump()
    return user


@app.post("/hand-overs", summary="Hand the customer to a person, when no other tool can do what they need.")
async def transfer_to_human_agents(hand_over: HandOver, customer: Customer) -> Record:
    return {"user_id": customer["user_id"], "summary": hand_over.summary}


# FastAPI lists the key and the customer as alternatives, and the service needs both.
for operations in app.openapi()["paths"].values():
    for operation in operations.values():
        operation["security"] = [{"key": [], "customer": []}]
