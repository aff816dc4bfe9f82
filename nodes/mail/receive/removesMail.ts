import type { MailAction } from '../transport/mailbox';

export function removesMail(action: MailAction): boolean {
	return action.type !== 'markRead' && action.type !== 'markUnread';
}
