import { multipart, part } from '../samples';

export const DELIVERY_STATUS = `Reporting-MTA: dns; mx.example.org

Original-Recipient: rfc822; alias@example.org
Final-Recipient: rfc822; <Gone@example.org>
Action: failed
Status: 5.1.1 (unknown user)
Diagnostic-Code: smtp; 550-No such
 user
550 here

Action: Delayed (will retry)
Final-Recipient: RFC822;slow@example.org
Diagnostic-Code: smtp; 452 192.0.2.1 4.2.2 full
`;

export const DELIVERY_REPORT = multipart(
	'report; report-type=delivery-status',
	part('text/plain', 'Sorry'),
	part('message/delivery-status', DELIVERY_STATUS),
	part('text/rfc822-headers', 'Message-ID: <sent@example.com>\nSubject: Hi'),
);

export const PROSE_BOUNCE = `From: MAILER-DAEMON@example.org
To: ann@example.com
Subject: failure notice

I could not deliver the message from
ann@example.com to these addresses. Ask help@example.org.

<gone@example.org>:
Remote host said: 550 5.1.1 unknown

--- Below this line is a copy of the message.

Message-ID: <sent@example.com>

other@example.org
`;
