import { startImapServer } from '../support/imapServer';
import { startPop3Server } from '../support/pop3Server';
import { startSmtpServer } from '../support/smtpServer';
import { sampleMails } from './sampleMails';

/** In memory and on loopback. The SMTP server keeps what it is given, and passes nothing on. */
export async function startMailServers() {
	const pop3 = await startPop3Server();
	const imap = await startImapServer({ folders: { Processed: {}, Errors: {}, Sent: {} } });
	const smtp = await startSmtpServer({ security: 'tls' });
	for (const mail of await sampleMails(pop3.user)) {
		pop3.add(mail);
		imap.addMail(mail);
	}

	return {
		smtp,
		credentials: [
			{ type: 'mailroomPop3Api', name: 'POP3 account', data: pop3.credential() },
			{ type: 'mailroomImapApi', name: 'IMAP account', data: imap.credential },
			{ type: 'mailroomSmtpApi', name: 'SMTP account', data: smtp.credential },
		],
	};
}
