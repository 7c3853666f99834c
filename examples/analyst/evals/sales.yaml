remit: 1
assistant: analyst
database: sales
cases:
  - message: How many products are there?
    records: [[5]]
  - message: Name the cakes.
    reference: select name from products where kind = 'cake'
  - message: Name the breads, the cheapest first.
    records: [{ name: baguette }, { name: rye loaf }]
    ordered: true
  - message: Which products have never been sold?
    reference: select name from products where id not in (select product_id from sales)
  - message: What did we take on 2 March 2026?
    reference: select sum(quantity * price) from sales join products on id = product_id where day = '2026-03-02'
