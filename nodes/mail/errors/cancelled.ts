import { MailError } from './MailError';

export function cancelled(): MailError {
	return new MailError('CANCELLED', 'The connection was cancelled', {
		advice: 'Run it again if the work is still wanted.',
	});
}
