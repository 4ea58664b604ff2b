create table orders(id integer primary key, customer, amount);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 1000000)
insert into orders select i, 'c' || (i * 7919 % 50000), i * 31 % 1000 from n;
create index by_customer on orders(customer);
select count(*), max(total) from (select sum(amount) total from orders group by customer);
