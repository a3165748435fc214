create table products (
  id    integer primary key,
  name  text    not null,
  cents integer not null,
  stock integer not null default 5 check (stock >= 0)
);

insert into products (id, name, cents)
select n,
       concat_ws(' ',
         (array['Amber', 'Cobalt', 'Ivory', 'Olive', 'Scarlet'])[n % 5 + 1],
         (array['brass', 'canvas', 'cedar', 'felt', 'leather', 'steel', 'wool'])[n % 7 + 1],
         (array['altimeter', 'compass', 'flask', 'glider', 'helmet', 'jacket', 'kite', 'propeller', 'windsock'])[n % 9 + 1]),
       n * 37 % 200 * 100 + 99
from generate_series(1, 100000) as n;
