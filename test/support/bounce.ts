/** A delivery report (RFC 3464) on one recipient of the email with this Message-ID. */
export function bounceOf(
	messageId: string,
	recipient: string,
	{ action = 'failed', diagnostic = '550 No such user' } = {},
) {
	return [
		'From: MAILER-DAEMON@example.com',
		'Subject: Undelivered Mail Returned to Sender',
		'MIME-Version: 1.0',
		'Content-Type: multipart/report; report-type=delivery-status; boundary=report',
		'',
		'--report',
		'',
		'Your email has not been delivered.',
		'--report',
		'Content-Type: message/delivery-status',
		'',
		'Reporting-MTA: dns; example.com',
		'',
		`Final-Recipient: rfc822; ${recipient}`,
		`Action: ${action}`,
		`Status: ${action === 'failed' ? 5 : 4}.0.0`,
		`Diagnostic-Code: smtp; ${diagnostic}`,
		'',
		'--report',
		'Content-Type: text/rfc822-headers',
		'',
		`Message-ID: ${messageId}`,
		'',
		'--report--',
		'',
	].join('\r\n');
}
