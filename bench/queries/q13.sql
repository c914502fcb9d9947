SELECT b.auction, b.bidder, b.price, b.dateTime, s.label
FROM bid b JOIN side_input FOR SYSTEM_TIME AS OF PROCTIME() AS s ON b.auction % 10000 = s.id
