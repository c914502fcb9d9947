SELECT b.auction, b.bidder, b.price, b.dateTime, s.label
FROM (SELECT *, PROCTIME() AS arrived FROM bid) AS b
JOIN side_input FOR SYSTEM_TIME AS OF b.arrived AS s ON b.auction % 10000 = s.id
